"""`netcomm compare`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from baselines.cli import Parser
from baselines.commands.flags import parse, read_value


def main(arguments: Sequence[str]) -> None:
    """Compare runs and sweeps, print the tables, and write the files."""
    parser = Parser("compare", epilog="Runs form one group only if they differ by nothing but the seed.")
    text = "A run, a sweep, or a folder of those. NAME=FOLDER gives it a name."
    parser.add_argument("sources", nargs="*", metavar="FOLDER", help=text)
    text = "The folder for the report, figures and tables. Default: a new one under runs/."
    parser.add_argument("--out", type=Path, metavar="DIR", help=text)
    add_choice_flags(parser)
    text = "Add the package's results for these bundled learners, or for all. With no FOLDER, give an ID."
    parser.add_argument("--reference", nargs="*", metavar="ALGO", help=text)
    given = parse(parser, arguments)

    from baselines.comparing import compare
    from baselines.folders.files import new_folder
    from baselines.reports import tables

    out, reference = given.out or new_folder("comparison"), given.reference is not None and (given.reference or True)
    numbers = compare(*map(_source, given.sources), reference=reference, out=out, **choices(given)).numbers
    for table in (tables.finals_table(numbers), tables.differences_table(numbers)):
        print(table.text() + "\n\n" if table.rows else "", end="")
    print(f"See {out / 'report.html'}. The figures are in {out / 'figures'}, and the tables are beside the report.")


def add_choice_flags(parser: Parser) -> None:
    """Add the flags that choose what a comparison shows."""
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    parser.add_argument("--metrics", "--metric", **many, metavar="NAME", help="Default: the game's main ones.")
    parser.add_argument("--by", **many, metavar="SETTING", help="Group by these alone, and pool over any others.")
    text = "Keep only such runs. Name a setting twice to allow two values."
    parser.add_argument("--where", **many, metavar="SETTING=VALUE", help=text)
    text = "The baseline of the differences, such as message_noise=1, or a group's label."
    parser.add_argument("--against", **many, metavar="SETTING=VALUE", help=text)
    text = "The interquartile mean, which is the default, or the mean."
    parser.add_argument("--statistic", choices=("iqm", "mean"), help=text)


def choices(given: argparse.Namespace) -> dict[str, Any]:
    """Return those of the flags of `add_choice_flags` that were given, as keywords of `compare`."""
    found = {name: getattr(given, name) for name in ("metrics", "by", "where", "against", "statistic")}
    for name in ("metrics", "by"):
        found[name] = found[name] and [part.strip() for word in found[name] for part in word.split(",") if part.strip()]
    # In a label, the sign has spaces around it.
    is_label = len(given.against or ()) == 1 and ("=" not in given.against[0] or " = " in given.against[0])
    found["against"] = given.against[0] if is_label else _settings("--against", given.against)
    found["where"] = _settings("--where", given.where)
    return {name: value for name, value in found.items() if value}


def _settings(flag: str, words: Sequence[str] | None) -> dict[str, Any]:
    values: dict[str, list[Any]] = {}
    for word in words or ():
        name, sign, text = (part.strip() for part in word.partition("="))
        if not sign:
            raise ValueError(f"{flag} takes SETTING=VALUE, such as algo=dqn, not {word!r}")
        values.setdefault(name, []).append(read_value(text))
    return {name: found[0] if len(found) == 1 else found for name, found in values.items()}


def _source(word: str) -> Any:
    name, sign, folder = word.rpartition("=")
    return {name: Path(folder).expanduser()} if sign and name and not Path(word).exists() else word
