"""`netcomm sweep`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from baselines.cli import Parser
from baselines.commands.flags import add_accept_flag, parse
from baselines.sweeps.results import RESULTS, Sweep
from baselines.sweeps.running import sweep


def main(arguments: Sequence[str]) -> int:
    """Run a sweep file. The status is 1 if a run failed."""
    parser = Parser("sweep", epilog="After a kill, the same command does only what is missing.")
    parser.add_argument("definition", type=Path, metavar="FILE.toml", help="The sweep's definition.")
    add_sweep_flags(parser)
    parser.add_argument("--resume", action="store_true", help="Extend the runs in --out that have fewer rounds.")
    add_accept_flag(parser)
    given = vars(parse(parser, arguments))
    sys.path.append(str(given["definition"].resolve().parent))  # For a learner beside the file.
    return conclude(sweep(**given, progress=True))


def add_sweep_flags(parser: Parser) -> None:
    """Add the flags that say where a sweep runs and where it is kept."""
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The folder for the results.")
    parser.add_argument("--workers", type=int, metavar="N", help="Local processes. Default: one for each core.")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")


def conclude(result: Sweep) -> int:
    """Say where the results are, and return the exit status."""
    print(f"{len(result.rows):,} runs are in {result.folder / RESULTS}; see {result.folder / 'report.html'}")
    return 1 if result.missing else 0
