"""The one place where a delimited text file becomes rows with line numbers."""

import csv
import gzip
import io
import itertools
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

MAX_PREAMBLE = 30
"""A header is looked for among this many rows."""

_SAMPLE = 200
_COMMENT_MARKS = ("#", "%", "//", "```")
_END_COMMENT = re.compile(r'\s#\s(?!\d)[^"]*$')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_SPACED_CELL = re.compile(r'"((?:[^"\\]|\\.|"")*)"(?!\S)|(\{.*\}|\S+)')
_BRACKETED = re.compile(r'"[^"]*"|\{.*\}')
_SPACED_COMMA_NUMBER = re.compile(r"[^\s,]+\s+[^\s,]+(\s+-?\d+(,\d+)?)+")
_SPACED_NUMBERS = re.compile(r"(?=.*\d +\d)[-+.\deE\s]+")
_NUMBER_WITH_MARK = {
    mark: re.compile(rf"[-+]?(\d+|[1-9]\d{{0,2}}([{group}\s'’]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


class Row(NamedTuple):
    """The cells of one row, stripped, and without the empty ones at its end."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Return one cell, which is empty past the end of the row."""
        return self.cells[column] if column < len(self.cells) else ""


def read_bytes(path: str | os.PathLike[str], max_bytes: int) -> bytes:
    """Return a file's content, unpacked if its name ends in .gz, unless that is over `max_bytes`."""
    path = Path(path)
    too_large = ValueError(f"{path} holds more than the limit of {max_bytes / 1e6:g} MB: use a part of it")
    if path.stat().st_size > max_bytes:
        raise too_large
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} cannot be unpacked ({error}): copy it again, or take .gz off its name") from error
    if len(content) > max_bytes:
        raise too_large
    return content


def as_text(path: str | os.PathLike[str], content: bytes) -> str:
    """Return the text of a UTF-8 file."""
    mend = "save it as UTF-8 text (in a spreadsheet, as CSV UTF-8)"
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: the file's encoding is not UTF-8: {mend}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"{path}, line {line}: there is a NUL character, as in a binary or UTF-16 file: {mend}")
    return text


def read_table(path: str | os.PathLike[str], max_bytes: int) -> "Table":
    """Return the table in a file, which may be gzipped."""
    return Table(path, as_text(path, read_bytes(path, max_bytes)))


def column_key(name: str) -> str:
    """Return a column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER_WITH_MARK.values())


def counts_rows(rows: Iterable[Row]) -> bool:
    """Tell whether the first column numbers the rows, from 0 or from 1."""
    offsets = (int(row.cells[0]) - index if row.cells[0].isdecimal() else None for index, row in enumerate(rows))
    start = next(offsets, None)
    return start in (0, 1) and all(offset == start for offset in offsets)


class Table:
    """Text whose cells are separated by commas, semicolons, tabs or spaces."""

    def __init__(self, path: str | os.PathLike[str], text: str) -> None:
        self.path = path
        self._text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
        self.n_lines = self._text.count("\n") + 1
        sample = [text for _, text in itertools.islice(self._lines(), _SAMPLE)]
        declared = _SEPARATOR_LINE.fullmatch(self._text[:100].partition("\n")[0])
        self.separator = declared[1] if declared else _find_separator(sample)

    def rows(self) -> Iterator[Row]:
        """Yield every row that is not empty or a comment, titles and header included."""
        spaced = (Row(line, self.split(text)) for line, text in self._lines())
        rows = spaced if self.separator == " " else self._delimited_rows()
        return (row for row in rows if row.cells)

    def comments(self) -> Iterator[tuple[int, str]]:
        """Yield the number and text of each line that starts with # or %."""
        line, position = 1, 0
        for match in re.finditer(r"^[ \t]*([#%].*)", self._text, re.MULTILINE):
            line += self._text.count("\n", position, match.start())
            position = match.start()
            yield line, match[1]

    def header_candidates(self) -> list[Row]:
        """Return the first rows, then the comment just above them, where `numpy.savetxt` puts a header."""
        rows = list(itertools.islice(self.rows(), MAX_PREAMBLE))
        above = list(itertools.takewhile(lambda comment: not rows or comment[0] < rows[0].line, self.comments()))
        return rows + [Row(line, self.split(text.lstrip("#% "))) for line, text in above[-1:]]

    def split(self, text: str) -> list[str]:
        """Return the cells of one line."""
        if self.separator != " ":
            pieces = text.replace('"', "").split(self.separator)
        elif '"' in text or "{" in text:
            pieces = [bare or re.sub(r'["\\]"', '"', quoted) for quoted, bare in _SPACED_CELL.findall(text)]
        else:
            return text.split()
        return _trimmed(pieces)

    def numbers(self, lines: Mapping[str, int], name: str) -> dict[str, float]:
        """Return the value of each different cell of a column, given the line that each is on.

        Whether 1,234 has a decimal mark or a thousands mark is settled by the column's other cells.
        """
        readings = {cell: _readings(cell) for cell in lines}
        marks = {next(iter(reading)) for reading in readings.values() if len(reading) == 1}
        values = {}
        for cell, reading in readings.items():
            if not reading:
                fault = f"{cell[:40]!r} is not a number" if cell else "is missing"
                raise self.fault(lines[cell], f"{name} {fault}: put a number there, or remove the row")
            if len(set(reading.values())) == 1:
                values[cell] = next(iter(reading.values()))
            elif len(marks) == 1 or not (marks or "," in cell):
                values[cell] = reading[next(iter(marks), ".")]
            else:
                either = f"could be {reading['.']:g} or {reading[',']:g}"
                raise self.fault(lines[cell], f"{name} {cell!r} {either}: use a decimal point and no thousands mark")
        return values

    def check_width(self, row: Row, width: int) -> None:
        """Refuse a row that has more cells than its header."""
        if len(row.cells) > width:
            raise self.fault(
                row.line,
                f"the row has {len(row.cells)} cells and the header names {width}: "
                "name every column, and put quotes around a cell that holds the separator",
            )

    def fault(self, line: int, message: str) -> ValueError:
        """Return the error for a fault on one line."""
        return ValueError(f"{self.path}, line {line}: {message}")

    def _lines(self) -> Iterator[tuple[int, str]]:
        for line, text in enumerate(io.StringIO(self._text), 1):
            start = text.lstrip()
            if start and not start.startswith(_COMMENT_MARKS) and not (line == 1 and _SEPARATOR_LINE.fullmatch(start)):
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


def _readings(cell: str) -> dict[str, float]:
    """Return a cell's value under each decimal mark that makes it a number."""
    cell = cell.replace("−", "-")
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
        for mark, pattern in _NUMBER_WITH_MARK.items()
        if pattern.fullmatch(cell)
    }
