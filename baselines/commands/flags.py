"""Command-line flags from option classes."""

import argparse
import json
import types
import typing
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields
from typing import Any, Literal

from netcomm_env.core.options import Options, annotations, unknown


def flag(name: str) -> str:
    """Return the flag of an option."""
    return "--" + name.replace("_", "-")


def described(options: type[Options]) -> Iterator[tuple[str, Any, str]]:
    """Yield each option's name, default and help."""
    for item in fields(options):
        default = item.default if item.default_factory is MISSING else item.default_factory()
        yield item.name, default, item.metadata.get("help", "")


def add_flags(group: Any, options: type[Options]) -> None:
    """Add a flag for each option. One that is not given is absent from the result."""
    for name, default, text in described(options):
        kind = annotations(options)[name]
        if typing.get_origin(kind) in (types.UnionType, typing.Union):
            kind = typing.get_args(kind)[0]
        shape: dict[str, Any] = {"type": read_value, "metavar": "X"}
        if kind is bool:
            shape = {"action": argparse.BooleanOptionalAction}
        elif kind is str:
            shape["type"] = str
        elif typing.get_origin(kind) is Literal:
            shape = {"choices": typing.get_args(kind), "type": type(typing.get_args(kind)[0])}
        elif typing.get_origin(kind) is tuple:
            shape |= {"nargs": "+", "type": str if typing.get_args(kind)[0] is str else read_value}
        text += "" if default is None else f" Default: {default}."
        spellings = ["--rounds", "--max-cycles"] if name == "rounds" else [flag(name)]
        if name != "max_cycles":
            group.add_argument(*spellings, default=argparse.SUPPRESS, help=text.replace("%", "%%"), **shape)


def add_accept_flag(parser: argparse.ArgumentParser) -> None:
    """Add the flag by which a user says that an edit was harmless."""
    text = "Go on although your code or a library has changed, since that makes no difference to the runs."
    parser.add_argument("--accept-changes", action="store_true", help=text)


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str], helped_by: str = "") -> argparse.Namespace:
    """Parse `arguments`, and suggest the nearest flags for an unknown one. The command `helped_by` shows all."""
    parsed, extra = parser.parse_known_args(arguments)
    if extra and not extra[0].startswith("-"):
        raise ValueError(f"unexpected argument {extra[0]!r}: see {parser.prog} --help")
    if extra:
        known = [word.strip("[]") for word in parser.format_usage().split() if word.strip("[").startswith("--")]
        raise ValueError(unknown("option", extra[0].partition("=")[0], known, helped_by or f"{parser.prog} --help"))
    return parsed


def read_value(text: str) -> Any:
    """Read a number, a JSON list or table, or else text. The option's own check judges the result."""
    for read in (int, float, json.loads):
        try:
            return read(text)
        except ValueError:
            continue
    return text
