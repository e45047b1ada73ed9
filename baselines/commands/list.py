"""`netcomm list`."""

from collections.abc import Sequence

from baselines.cli import Parser
from baselines.commands.flags import described, parse
from baselines.runs.learner import learners_of
from baselines.runs.plan import default_algo_of, option_groups
from baselines.runs.progress import print_table
from netcomm_env import Game, registry


def main(arguments: Sequence[str]) -> None:
    """Print the IDs and the learners, or the options of one pair."""
    parser = Parser("list")
    parser.add_argument("id", nargs="?", metavar="ID", help="Show this environment's options.")
    parser.add_argument("--algo", help="And this learner's. Default: the game's own default.")
    given = parse(parser, arguments)
    if given.id:
        for heading, classes in option_groups(given.id, given.algo or default_algo_of(given.id)).items():
            rows = [(name, str(default), text) for part in classes for name, default, text in described(part)]
            print_table([f"{heading} option", "default", "meaning"], rows)
        return
    by_game: dict[type[Game], list[tuple[str, str]]] = {}
    for id, entry in registry.entries().items():
        by_game.setdefault(entry.game, []).append((id, entry.summary))
    # Games that are played by the same learners are shown together.
    by_learners: dict[tuple[tuple[str, ...], ...], list[type[Game]]] = {}
    for game in by_game:
        learners = learners_of(game).items()
        listed = ((name, f"{learner.default_rounds(game):,}", learner.summary) for name, learner in learners)
        by_learners.setdefault(tuple(listed), []).append(game)
    for learner_rows, games in by_learners.items():
        print_table(["ID", ""], (row for game in games for row in by_game[game]), games[0].__name__)
        print_table(["--algo", "rounds", ""], learner_rows)
