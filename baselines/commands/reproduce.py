"""`netcomm reproduce`."""

from collections.abc import Sequence
from pathlib import Path

from baselines.cli import Parser
from baselines.commands.flags import add_accept_flag, add_flags, parse
from baselines.commands.sweep import add_sweep_flags, conclude
from baselines.studies.study import HUMANS, STUDIES, SizeOptions, find_study, reproduce
from netcomm_env import registry


def main(arguments: Sequence[str]) -> int:
    """Run a study. The status is 1 if a run failed."""
    parser = Parser("reproduce", epilog="Name a study before --help to see its own options.")
    registry.load_plugins("netcomm.studies")
    parser.add_argument("study", metavar="STUDY", help=", ".join([*STUDIES, HUMANS, "or module:name for your own"]))
    own = [word for word in arguments[:1] if ":" in word and not word.startswith("-")]
    name = next(iter(own or [word for word in arguments if word in STUDIES or word == HUMANS]), None)
    if name == HUMANS:
        parser.add_argument("--data", type=Path, metavar="FOLDER", help="A clone of the authors' repository.")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The folder for the results.")
        given = parse(parser, arguments)
        reproduce(**vars(given), progress=True)
        print(f"See {given.out / 'report.html'}")
        return 0
    add_sweep_flags(parser)
    add_accept_flag(parser)
    add_flags(parser, find_study(name).options if name else SizeOptions)
    return conclude(reproduce(**vars(parse(parser, arguments)), progress=True))
