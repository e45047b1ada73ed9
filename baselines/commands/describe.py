"""`netcomm describe`."""

from collections.abc import Sequence
from pathlib import Path

from baselines.cli import Parser
from baselines.commands.describe_picture import picture
from baselines.commands.flags import add_flags, parse
from baselines.folders.files import new_folder, write_whole
from netcomm_env.core.events import png
from netcomm_env.core.options import checked
from netcomm_env.files.tables import Spelling
from pattern_env.language import MAX_WORDS, Description, explain
from pattern_env.language.describer import scaled
from pattern_env.language.structure import TERMS
from pattern_env.patterns.series_files import NamedSeries, read_named_series
from pattern_env.patterns.series_layout import SeriesReading


def main(arguments: Sequence[str]) -> None:
    """Print the structure and the description of a series in a file, and save their picture."""
    given = parse(_parser(), arguments)
    words = checked("--words", given.words, int, low=1)
    out: Path = given.out or new_folder(f"{given.file.stem}-description") / "description.png"
    if out.suffix.lower() != ".png":
        raise ValueError(f"the picture is a PNG, so --out must end in .png, not {out.name!r}")
    if out.exists() or out.is_symlink():
        raise ValueError(f"{out} exists: choose another --out")
    series = _chosen_series(given.file, SeriesReading.take(vars(given)), given.series)

    # A file's units are arbitrary, so values that happen to lie between 0 and 1 are scaled too.
    values = series.values
    description = explain(scaled(values), words)
    write_whole(out, png(picture(series, description, _structure(description))))
    print(f"Series:      {len(values):,} points, from {values.min():g} to {values.max():g}")
    if series.n_filled:
        print(f"Filled in:   {series.n_filled:,} missing, by straight lines")
    print(f"Structure:   {_structure(description)}")
    for component, probability in description.probabilities.items():
        print(f"  {component}  {probability:4.0%}    {TERMS[component]}")
    if description.fit.averaged_out:
        print(
            f"About {description.fit.averaged_out[0]:,} cycles are too many to fit, so the structure leaves them out."
        )
    print(f"Description: {description.text}")
    print(f"The picture is in {out}")


def _chosen_series(file: Path, reading: SeriesReading, number: int | None) -> NamedSeries:
    found = read_named_series(file, reading, Spelling(None, ""))
    if number is None and len(found) > 1:
        raise ValueError(f"{file} holds {len(found):,} series: choose one with --column NAME or --series NUMBER")
    position: int = checked("--series", 1 if number is None else number, int, low=1, high=len(found))
    return found[position - 1]


def _structure(description: Description) -> str:
    if description.structure is None:
        return "none: it is flat"
    return f"{description.structure}: {', plus '.join(TERMS[part.name] for part in description.fit.parts)}"


def _parser() -> Parser:
    parser = Parser("describe")
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="A text table, such as a CSV: values, with or without times.")
    add("--words", type=int, default=MAX_WORDS, metavar="N", help=f"The most words to use. Default: {MAX_WORDS}.")
    add("--out", type=Path, metavar="PICTURE.png", help="A file that does not exist yet. Default: one under runs/.")
    add("--column", dest="columns", nargs=1, metavar="NAME", help="Of several series, the one with this name.")
    add("--series", type=int, metavar="NUMBER", help="Of several series, the one in this position, from 1.")
    add_flags(parser.add_argument_group("how the file is read"), SeriesReading)
    return parser
