"""The progress bar, and tables for the terminal."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import progress
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table
from rich.text import Text

from baselines.runs.loop import Watcher


@contextmanager
def progress_bar(title: str, total: int, shown: bool) -> Iterator[Watcher | None]:
    """Yield a watcher that moves a bar on standard error, or None unless `shown`."""
    if not shown:
        yield None
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    bar = progress.Progress(*columns, console=Console(stderr=True), refresh_per_second=4)
    task = bar.add_task(title, total=total, note="")

    def move(position: int, latest: dict[str, float]) -> None:
        note = next((f"{name} {value:.3f}" for name, value in latest.items()), "")
        bar.update(task, completed=min(position, total), note=note)
        bar.start()  # Not before, so that a refusal is the only line shown.

    try:
        yield move
    finally:
        if bar.live.is_started:
            bar.stop()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print rows, with floats to three places. Text is never read as markup."""
    table = Table(box=SIMPLE_HEAD, title=Text(title) if title else None, title_justify="left")
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console().print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "no data" if math.isnan(value) else f"{value:.3f}"
    return "" if value is None else str(value)
