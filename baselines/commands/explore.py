"""`netcomm explore`."""

from collections.abc import Sequence
from pathlib import Path

from baselines.cli import Parser
from baselines.commands.flags import parse
from baselines.explorer import write_explorer
from baselines.folders.layout import read_run
from netcomm_env.core.words import printable


def main(arguments: Sequence[str]) -> None:
    """Write a run's explorer, and print its path."""
    parser = Parser("explore", epilog="The page is one file, which opens in a browser with no server.")
    parser.add_argument("folder", type=Path, metavar="RUN", help="The folder of a finished run.")
    if ((folder := parse(parser, arguments).folder) / "results.csv").exists():
        raise ValueError(f"{folder} is a sweep: give one of {folder / 'runs'}, which its results.csv names under run")
    print(printable(str(write_explorer(read_run(folder)))))
