"""`netcomm reproduce`."""

from collections.abc import Sequence

from baselines.cli import Parser
from baselines.commands.flags import add_flags, parse
from baselines.commands.sweep import add_sweep_flags, conclude
from baselines.studies.study import STUDIES, SizeOptions, find_study, reproduce


def main(arguments: Sequence[str]) -> int:
    """Run a study. The status is 1 if a run failed."""
    parser = Parser("reproduce", epilog="Name a study before --help to see its own options.")
    parser.add_argument("study", metavar="STUDY", help=", ".join(STUDIES))
    add_sweep_flags(parser)
    name = next((word for word in arguments if word in STUDIES), None)
    add_flags(parser, find_study(name).options if name else SizeOptions)
    return conclude(reproduce(**vars(parse(parser, arguments)), progress=True))
