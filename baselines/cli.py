"""The `netcomm` command. A subcommand's code is imported only when it is run."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

COMMANDS = {
    "train": "Train a baseline, or your own agents, on one environment.",
    "list": "Show the environments and learners, or the options of one.",
    "explore": "Write a page that shows what the agents of a run are saying.",
    "analyze": "Give the metrics and pictures of a run folder, or of a CSV of rounds.",
    "sweep": "Run a grid of settings and seeds on all cores, or on a cluster.",
    "compare": "Compare runs and sweeps, with intervals, and write figures and tables for a paper.",
    "report": "Draw the report of a sweep again, without training.",
    "reproduce": "Run one of the papers' experiments, or a further study, and write its report.",
    "inspect": "Show how a file is understood, before any run.",
    "describe": "Give the structure of your own series, and describe it in English.",
    "bench": "Measure each speed against a peer.",
}
_PACKAGES = ("baselines", "netcomm_env", "pattern_env")
_LIBRARIES = (
    "distributed",
    "filelock",
    "matplotlib",
    "networkx",
    "numpy",
    "pandas",
    "PIL",
    "rich",
    "safetensors",
    "scipy",
    "torch",
    "tornado",
)


class Parser(argparse.ArgumentParser):
    """A parser whose complaints are ValueErrors, so that all bad input is reported in one way."""

    def __init__(self, command: str | None = None, **options: Any) -> None:
        if command:
            options.update(prog=f"netcomm {command}", description=COMMANDS[command])
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        """Raise instead of printing the usage."""
        raise ValueError(message)

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            from netcomm_env.core.options import unknown  # Not before, since it loads NumPy.

            what = f"value of {action.option_strings[0]}" if action.option_strings else action.dest
            raise ValueError(unknown(what, value, map(str, action.choices), f"{self.prog} --help"))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 2 for bad input, 130 if interrupted, 141 if nobody reads on."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A pipe's encoding may lack ε or a user's letters.
            stream.reconfigure(errors="backslashreplace")
    try:
        if not arguments or arguments[0] not in COMMANDS:
            return _without_command(arguments)
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # So that `--algo my_file:MyAgent` finds my_file.py.
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"warning: {message}")
            status: int | None = import_module(f"baselines.commands.{arguments[0]}").main(arguments[1:])
        print(end="", flush=True)  # So that a closed pipe shows here, and not as Python exits.
    except (ValueError, TypeError, OSError) as error:
        if _is_closed_output(error):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        if not _is_bad_input(error):
            raise
        _tell("error: " + " ".join(str(error).split()))
        return 2
    except MemoryError as error:
        print(f"netcomm: error: out of memory ({error}): make the game or the learner smaller", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("netcomm: interrupted", file=sys.stderr)
        return 130
    return status or 0


def _tell(line: str) -> None:
    from netcomm_env.core.words import printable  # Not before, since it loads NumPy.

    print("netcomm:", printable(line), file=sys.stderr)


def _without_command(arguments: list[str]) -> int:
    listing = "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="netcomm",
        usage="netcomm COMMAND [--help] ...",
        description=f"Environments and baselines for research on emergent communication.\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", nargs="?", choices=COMMANDS, help=argparse.SUPPRESS)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    if parser.parse_args(arguments[:1]).version:
        from importlib.metadata import version

        print("netcomm", version("netcomm"))
    else:
        parser.print_help()
    return 0


def _is_closed_output(error: BaseException) -> bool:
    """Tell a reader that has had enough, as `head` does, from any other broken pipe."""
    import traceback

    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    is_printing = str(frame.f_globals.get("__name__")).startswith((__name__, "baselines.commands."))
    return isinstance(error, BrokenPipeError) and is_printing


def _is_bad_input(error: BaseException) -> bool:
    """Tell a refusal from a fault in a user's own code, whose traceback they need."""
    import traceback

    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    causes = [frame for frame, _ in traceback.walk_tb(error.__cause__ and error.__cause__.__traceback__)]  # type: ignore[arg-type]
    if _passed_through_users_code([*frames, *causes]):
        return False
    if isinstance(error, TypeError):  # Any other is, say, a user's method that takes other arguments than it gets.
        return frames[-1].f_code.co_name == "refuse_unknown"
    return isinstance(error, OSError) or _package(frames[-1]) in _PACKAGES


def _passed_through_users_code(frames: Iterable[FrameType]) -> bool:
    """Return whether a frame is neither netcomm's, nor Python's, nor that of a library that netcomm is built on."""
    return any(
        _package(frame) not in {*_PACKAGES, *_LIBRARIES, *sys.stdlib_module_names}
        for frame in frames
        if not frame.f_code.co_filename.startswith("<")
    )


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]
