"""`netcomm list`."""

from collections.abc import Sequence

from baselines.cli import Parser
from baselines.commands.flags import described, parse
from baselines.families import FAMILIES
from baselines.runs.plan import option_groups
from baselines.runs.progress import print_table
from baselines.training import DEFAULT_ALGO


def main(arguments: Sequence[str]) -> None:
    """Print the IDs and the learners, or the options of one pair."""
    parser = Parser("list")
    parser.add_argument("id", nargs="?", metavar="ID", help="Show this environment's options.")
    parser.add_argument("--algo", default=DEFAULT_ALGO, help="And this learner's. Default: %(default)s.")
    given = parse(parser, arguments)
    if given.id:
        for heading, classes in option_groups(given.id, given.algo).items():
            rows = [(name, str(default), text) for part in classes for name, default, text in described(part)]
            print_table([f"{heading} option", "default", "meaning"], rows)
        return
    for title, family in FAMILIES.items():
        print_table(["ID", ""], family.summaries.items(), title)
        rows = [(name, f"{algo.rounds:,}", algo.summary) for name, algo in family.algorithms.items()]
        print_table(["--algo", "rounds", ""], rows)
