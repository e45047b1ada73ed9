"""One HTML page that holds its own figures. All text is escaped."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from baselines.folders.files import write_whole
from baselines.folders.tables import rows_as_csv
from baselines.reports.intervals import Estimate, estimate, number, verdict
from baselines.reports.plots import vector_file, words
from netcomm_env.core.events import png

REPORT = "report.html"
FIGURES = "figures"


class Verdict(NamedTuple):
    """A table cell that shows a judgement over the measurement behind it."""

    word: str
    """From `intervals.verdict`."""
    detail: str = ""

    @classmethod
    def on(cls, effect: Estimate, sign: int, level: float = 0.05) -> Self:
        """Return the verdict on the claim that `effect` has this `sign`."""
        return cls(verdict(effect, sign, level), effect.with_p())


class Report:
    """A page, built from the top down."""

    def __init__(self, title: str, vector_formats: Sequence[str] = ()) -> None:
        self.title, self._vector_formats = title, vector_formats
        self.blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        """Start a section."""
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str, *, caution: bool = False) -> None:
        """Add a paragraph, set off if it is a caution."""
        self.blocks.append({"kind": "caution" if caution else "text", "text": text})

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = "") -> None:
        """Add a table. A cell is text, a number, an `Estimate` or a `Verdict`."""
        cells = [[_cell(value) for value in row] for row in rows]
        self.blocks.append({"kind": "table", "header": header, "rows": cells, "text": caption})

    def links(self, text: str, targets: Mapping[str, str]) -> None:
        """Add a list that unfolds, of relative paths by their labels."""
        self.blocks.append({"kind": "links", "text": text, "targets": targets})

    def means(self, runs: pd.DataFrame, factor: str, metrics: Sequence[str]) -> None:
        """Add a table of the means of `metrics`, with a row for each value of the column `factor`."""
        rows = [
            [str(level), len(part), *(estimate(part[metric], "mean") for metric in metrics)]
            for level, part in runs.groupby(factor, sort=False)
        ]
        self.table([words(factor), "runs", *map(words, metrics)], rows)

    def csv(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Have `rows` written beside the page, as `<name>.csv`."""
        self._files[f"{name}.csv"] = rows_as_csv(rows)

    def figure(self, name: str, figure: Figure, caption: str, *, small: bool = False) -> None:
        """Add a figure, which is also saved as `figures/<name>.png`, and in each of the vector formats.

        On a wide screen, `small` figures stand two abreast.
        """
        self._files[f"{FIGURES}/{name}.png"] = content = png(figure)
        self._files |= {f"{FIGURES}/{name}.{kind}": vector_file(figure, kind) for kind in self._vector_formats}
        data = base64.b64encode(content).decode()
        self.blocks.append({"kind": "figure", "data": data, "text": caption, "small": small})

    def write(self, folder: Path) -> None:
        """Write the figures, the CSV files and `report.html`."""
        for name, content in self._files.items():
            write_whole(folder / name, content)
        templates = jinja2.Environment(loader=jinja2.PackageLoader("baselines.reports", "."), autoescape=True)
        write_whole(folder / REPORT, templates.get_template("page.html").render(report=self).encode())


def _cell(value: Any) -> dict[str, str]:
    if isinstance(value, Verdict):
        return {"verdict": value.word, "text": value.detail}
    return {"text": number(value) if isinstance(value, float) else "" if value is None else str(value)}
