"""The one place where a delimited text file becomes cells with line numbers."""

import csv
import gzip
import io
import itertools
import json
import os
import re
import shlex
import sys
import unicodedata
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netcomm_env.core.arrays import Array

FilePath = str | os.PathLike[str]

MAX_PREAMBLE = 30
"""A header is looked for among this many rows."""
MAX_WIDTH = 1_000_010
MAX_CELLS = 70_000_000
SAMPLE = 200
"""The rows by which a table's form is judged."""

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|%|//|```")  # A spreadsheet's errors start with # too.
_END_COMMENT = re.compile(r'\s#\s(?!\d)[^"]*$')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_SPACED_CELL = re.compile(r'"((?:[^"\\]|\\.|"")*)"(?!\S)|(\{.*\}|\S+)')
_BRACKETED = re.compile(r'"[^"]*"|\{.*\}')
_SPACED_COMMA_NUMBER = re.compile(r"[^\s,]+\s+[^\s,]+(\s+-?\d+(,\d+)?)+")
_SPACED_NUMBERS = re.compile(r"(?=.*\d +\d)[-+.\deE\s]+")
_NUMBER_WITH_MARK = {
    mark: re.compile(rf"[-+−]?(\d+|[1-9]\d{{0,2}}([{group}\s'’]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


class Spelling(NamedTuple):
    """What a reader's caller puts before the names of its options. With no `keyword`, it has only flags."""

    keyword: str | None = ""
    flag: str | None = None

    def __call__(self, **options: int | str | list[str]) -> str:
        """Return options as the user would type them, for a refusal."""
        keywords, flags = [], []
        for name, value in options.items():
            text = value if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
            keywords.append(f"{self.keyword}{name}={text}")
            flags.append(f"--{'no-' * (value is False)}{self.flag}{name.replace('_', '-')}")
            flags += [] if isinstance(value, bool) else value if isinstance(value, list) else [str(value)]
        if self.keyword is None:
            return shlex.join(flags)
        return ", ".join(keywords) + f" ({shlex.join(flags)})" * (self.flag is not None)


PLAIN = Spelling()


class Row(NamedTuple):
    """The cells of one row, stripped, and without the empty ones at its end."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    """Rows of text: `cells` (rows, width), in which a short row ends in empty cells, and their `lines` (rows,)."""

    cells: Array
    lines: Array

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | Array) -> "Grid":
        cells = self.cells[rows]
        width = next((width for width in range(self.width, 1, -1) if any(cells[:, width - 1])), 1)
        return Grid(cells[:, :width], self.lines[rows])

    @property
    def width(self) -> int:
        """The number of cells in the longest row."""
        return int(self.cells.shape[1])

    def column(self, position: int) -> Array:
        """Return one column, which is empty past the end of the rows."""
        return self.cells[:, position] if position < self.width else np.full(len(self), "", object)

    def row(self, position: int) -> Row:
        """Return one row."""
        return Row(int(self.lines[position]), _trimmed(self.cells[position].tolist()))

    def below(self, header: Row) -> "Grid":
        """Return the rows under `header`, less its repeats in files that were joined end to end.

        A row of numbers is never a repeat: under pandas's header 0,1 it is an edge.
        """
        body = self[int(self.lines.searchsorted(header.line, "right")) :]
        alike = np.flatnonzero(body.column(0) == header.cells[0]) if not all(map(is_number, header.cells)) else ()
        repeats = [at for at in alike if body.row(int(at)).cells == header.cells]
        return body[np.delete(np.arange(len(body)), repeats)] if repeats else body


def read_bytes(path: FilePath, max_bytes: int, max_lines: int = sys.maxsize) -> bytes:
    """Return a file's content, unpacked if its name ends in .gz. Reading stops as soon as a limit is passed."""
    path, content, n_lines = Path(path), io.BytesIO(), 0
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(2**20):
                content.write(block)
                n_lines += max(block.count(b"\n"), block.count(b"\r"))
                if content.tell() > max_bytes or n_lines > max_lines:
                    limit = f"{max_lines:,} lines" if n_lines > max_lines else f"{max_bytes / 1e6:g} MB"
                    raise ValueError(f"{path} holds more than the limit of {limit}: use a part of it")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} cannot be unpacked ({error}): copy it again, or take .gz off its name") from error
    return content.getvalue()


def as_text(path: FilePath, content: bytes) -> str:
    """Return the text of a UTF-8 file."""
    mend = "save it as UTF-8 text (in a spreadsheet, as CSV UTF-8)"
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: the file's encoding is not UTF-8: {mend}") from error
    if "\0" in text:
        raise ValueError(f"{path} has a NUL character, as in a binary or UTF-16 file: {mend}")
    return text


def read_table(path: FilePath, max_bytes: int, max_lines: int = sys.maxsize, say: Spelling = PLAIN) -> "Table":
    """Return the table in a file, which may be gzipped."""
    return Table(path, as_text(path, read_bytes(path, max_bytes, max_lines)), say)


def column_key(name: str) -> str:
    """Return a column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER_WITH_MARK.values())


class Table:
    """Text whose cells are separated by commas, semicolons, tabs or spaces."""

    def __init__(self, path: FilePath, text: str, say: Spelling = PLAIN) -> None:
        self.path, self.say = path, say
        self._data = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").encode()
        sample = [text[:10_000] for _, text in itertools.islice(self._lines(), SAMPLE)]
        declared = _SEPARATOR_LINE.fullmatch(re.split("[\r\n]", text[:100])[0])
        self.separator = declared[1] if declared else _find_separator(sample)
        self.is_quoted = any(text.startswith('"') for text in sample[:1])

    def head(self, count: int = SAMPLE) -> list[Row]:
        """Return the first rows that are not empty or comments, titles and header included."""
        return list(itertools.islice(self._rows(), count))

    def grid(self, start: int = 1) -> Grid:
        """Return the rows from line `start` on."""
        lines, widths, flat, width = array("q"), array("q"), [], 1
        for line, row in self._rows(start):
            lines.append(line)
            widths.append(len(row))
            flat += row
            if len(lines) * (width := max(width, len(row))) > MAX_CELLS:
                raise self.fault(line, f"the table is past the limit of {MAX_CELLS:,} cells: use a part of it")
        cells = np.full((len(lines), width), "", object)
        cells[np.arange(width) < np.asarray(widths)[:, None]] = flat
        return Grid(cells, np.asarray(lines))

    def comments(self) -> Iterator[tuple[int, str]]:
        """Yield the number and text of each line that starts with # or %."""
        if b"#" in self._data or b"%" in self._data:
            lines = enumerate(map(bytes.strip, io.BytesIO(self._data)), 1)
            yield from ((line, text.decode()) for line, text in lines if text.startswith((b"#", b"%")))

    def header_candidates(self) -> list[Row]:
        """Return the first rows, then the comment just above them, where `numpy.savetxt` puts a header."""
        rows = self.head(MAX_PREAMBLE)
        above = list(itertools.takewhile(lambda comment: not rows or comment[0] < rows[0].line, self.comments()))
        return rows + [Row(line, self.split(text.lstrip("#% "))) for line, text in above[-1:]]

    def split(self, text: str) -> list[str]:
        """Return the cells of one line."""
        if self.separator != " ":
            return _trimmed(text.replace('"', "").split(self.separator))
        if '"' in text or "{" in text:
            return _trimmed([bare or re.sub(r'["\\]"', '"', quoted) for quoted, bare in _SPACED_CELL.findall(text)])
        return text.split()

    def numbers(self, cells: Array, lines: Array, name: str, mend: str = "remove the row") -> Array:
        """Return the values of `cells`, of any shape, given the line of each along the first axis.

        Whether 1,234 has a decimal mark or a thousands mark is settled by the other cells.
        """
        import pandas as pd

        with suppress(ValueError):
            if np.isfinite(values := cells.astype(float)).all() and "_" not in "".join(cells.flat):
                return values
        codes, distinct = pd.factorize(cells.ravel())
        point, comma = (np.array([_value(cell, mark) for cell in distinct]) for mark in ".,")
        has_points, has_commas = (np.isnan(comma) > np.isnan(point)).any(), (np.isnan(point) > np.isnan(comma)).any()
        values = np.where(np.isnan(point) | (has_commas and not has_points), comma, point)
        is_open = (has_points == has_commas) & (has_points | np.array(["," in cell for cell in distinct]))
        for at in np.flatnonzero(np.isnan(values) | (is_open & (abs(point - comma) > 0)))[:1]:
            line, cell = int(lines[(codes == at).argmax() // cells[:1].size]), distinct[at]
            if np.isnan(values[at]):
                fault = f"{cell[:40]!r} is not a number" if cell else "is missing"
                raise self.fault(line, f"{name} {fault}: put a number there, or {mend}")
            either = f"could be {point[at]:g} or {comma[at]:g}"
            raise self.fault(line, f"{name} {cell!r} {either}: use a decimal point and no thousands mark")
        return np.asarray(values[codes].reshape(cells.shape))

    def fault(self, line: int, message: str) -> ValueError:
        """Return the error for a fault on one line."""
        return ValueError(f"{self.path}, line {line}: {message}")

    def _rows(self, start: int = 1) -> Iterator[Row]:
        spaced = (Row(line, self.split(text)) for line, text in self._lines())
        rows = spaced if self.separator == " " else self._delimited_rows()
        return (row for row in rows if row.cells and row.line >= start)

    def _lines(self) -> Iterator[tuple[int, str]]:
        for line, text in enumerate(map(bytes.decode, io.BytesIO(self._data)), 1):
            if len(text) > MAX_WIDTH and max(len(text) // 40, *map(text.count, ",; \t")) > MAX_WIDTH:
                raise self.fault(line, "the line is past the limit of a million cells: check the file's line breaks")
            start = text.lstrip()
            if start and not _COMMENT.match(start) and not (line == 1 and _SEPARATOR_LINE.fullmatch(start)):
                yield line, _END_COMMENT.sub("\n", text) if "#" in text else text

    def _delimited_rows(self) -> Iterator[Row]:
        taken: list[int] = []  # The lines of the row being read: a quoted cell may span several.

        def feed() -> Iterator[str]:
            for line, text in self._lines():
                taken.append(line)
                yield text
            if taken:
                raise csv.Error("a quote is never closed")

        try:
            for cells in csv.reader(feed(), delimiter=self.separator, skipinitialspace=True):
                yield Row(taken[0], _trimmed(cells))
                taken.clear()
        except csv.Error as error:
            raise self.fault(taken[0], f"the row cannot be read ({error}): check its quotes") from error


def _trimmed(pieces: list[str]) -> list[str]:
    cells = list(map(str.strip, pieces))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _find_separator(sample: list[str]) -> str:
    """Return the first of tab, semicolon and comma that half of the lines have, or else a space."""
    lines = [_BRACKETED.sub("x", text).strip(" \n") for text in sample]
    if any(_SPACED_NUMBERS.fullmatch(text) for text in lines[-1:]):
        return " "  # Some collections mix tabs with spaces.
    for separator in "\t;,":
        having = [text for text in lines if separator in text]
        if separator == "\t":  # A tab may only pad another separator.
            having = [text for text in having if re.search(r"[^,;\t]\t+[^,;\t]", text)]
        if separator == "," and all(_SPACED_COMMA_NUMBER.fullmatch(text) for text in having):
            continue
        if 2 * len(having) >= len(lines):
            return separator
    return " "


def _value(cell: str, mark: str) -> float:
    """Return a cell's value if `mark` is the decimal mark, or NaN if it is then no number."""
    if not _NUMBER_WITH_MARK[mark].fullmatch(cell):
        return np.nan
    return float(re.sub(rf"[^-+\deE{mark}]", "", cell.replace("−", "-")).replace(",", "."))
