"""Tables as people and spreadsheets save them: the one CSV reader, and the one writer."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from burden.core import limits
from burden.core.errors import InputError
from burden.core.files import read_text
from burden.core.written_numbers import NumberReader, unambiguous

Columns = Mapping[str, Sequence[str]]
"""Each column's name, with the other names that it goes by."""

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "pass", "passed", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "fail", "failed", "0"), False),
}


class Row(NamedTuple):
    path: str
    line: int
    number: int
    """As a spreadsheet counts: a cell of several lines is still one row."""
    cells: dict[str, str]
    numbers: NumberReader = NumberReader((), {}, "")

    def text(self, column: str) -> str | None:
        """An empty cell is missing."""
        return self.cells.get(column) or None

    def boolean(self, column: str) -> bool | None:
        """An empty cell is missing, never false."""
        text = self.text(column)
        if text is None:
            return None
        value = parse_boolean(text)
        if value is None:
            raise self.error(column, f"`{text}` is neither true nor false. Write TRUE or FALSE.")
        return value

    def number_in(self, column: str, *, whole: bool = False) -> float | None:
        """An empty cell is missing, never 0."""
        text = self.text(column)
        try:
            return None if text is None else self.numbers.read(text, column, whole=whole)
        except ValueError as error:
            raise self.error(column, str(error)) from None

    def whole_number_in(self, column: str) -> int | None:
        value = self.number_in(column, whole=True)
        return None if value is None else int(value)

    def error(self, column: str, message: str) -> InputError:
        return InputError(
            "CSV-INVALID", f"Row {self.number}, column `{column}`: {message}", self.path, self.line
        )


class _Record(NamedTuple):
    line: int
    number: int
    cells: list[str]


def parse_boolean(text: str) -> bool | None:
    return _BOOLEANS.get(re.sub(r"^([01])[.,]0{1,2}$", r"\1", text.strip().lower()))


@lru_cache(1024)
def fold_name(name: str) -> str:
    """`Should Trigger`, `should_trigger` and `shouldTrigger` are one name."""
    return "".join(character for character in name.casefold() if character.isalnum())


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Iterator[Row]:
    """The rows under the first row that names every required column. Other columns are left out."""
    text = read_text(path)
    delimiter, header = _find_header(text, required, path)
    positions = _positions(header, {**required, **(optional or {})}, path)
    width = max(index for index, cell in enumerate(header.cells) if cell) + 1
    body = islice(_records(text, delimiter, path), header.number, None)
    numbers = NumberReader((record.cells for record in body), positions, delimiter)
    names = [fold_name(cell) for cell in header.cells[:width]]
    # The first column may be a data frame's row numbers.
    unnamed = [index for index in range(1, width) if not header.cells[index]]
    for record in _records(text, delimiter, path):
        filled = sum(map(bool, record.cells))
        folded = [fold_name(cell) for cell in record.cells[:width]]
        if not filled or (folded == names and not any(record.cells[width:])):
            continue
        problem = None
        if record.number < header.number:
            if _is_title(record, header, width, text):
                continue
            problem = (
                f"is above the header, which is row {header.number}, and may be data. "
                "If the file was sorted, move the header to the top. If this is a title, remove it."
            )
        elif _swallows_rows(record.cells, delimiter):
            problem = (
                "has a quoted cell whose lines look like rows of the table. Remove the stray quotes. "
                f"If it is one cell, put a space after each {delimiter!r} in it."
            )
        elif sorted(folded) == sorted(names):
            problem = "is the header again, in another order. Give all rows one order of columns."
        elif any(record.cells[len(header.cells) :]) or _spills(record.cells, width, positions):
            problem = (
                f"has more cells than the header's {width}. "
                f"Put double quotes around a cell that holds {delimiter!r}, or name the extra column."
            )
        elif stray := [index for index in unnamed if any(record.cells[index : index + 1])]:
            problem = f"has text in column {stray[0] + 1}, which has no name. Name the column, or remove it."
        if problem:
            raise InputError("CSV-INVALID", f"Row {record.number} {problem}", path, record.line)
        cells = {
            name: _unguarded(record.cells[index])
            for name, index in positions.items()
            if index < len(record.cells)
        }
        yield Row(str(path), record.line, record.number, cells, numbers)


def read_header(path: Path, required: Columns) -> list[str]:
    """The cells of the row that `read_table` would take for the header."""
    return _find_header(read_text(path), required, path)[1].cells


def read_titles(path: Path, required: Columns) -> list[tuple[int, str]]:
    """The line and the text of each row above the header."""
    text = read_text(path)
    delimiter, header = _find_header(text, required, path)
    above = islice(_records(text, delimiter, path), bool(_SEPARATOR_LINE.match(text)), header.number - 1)
    return [(record.line, ", ".join(filter(None, record.cells))) for record in above if any(record.cells)]


def csv_bytes(columns: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> bytes:
    """None is an empty cell. Text that a spreadsheet would run gets a `'`, which `read_table` takes off."""
    stream = io.StringIO()
    csv.writer(stream).writerows(map(_written, row) for row in (columns, *rows))
    return stream.getvalue().encode("utf-8-sig")


def _written(value: str | float | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str):
        text = value.strip()
        return f"'{text}" if _FORMULA.match(text) else text
    return unambiguous(value)


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _is_title(record: _Record, header: _Record, width: int, text: str) -> bool:
    """One cell in a wider table, or a short phrase whose commas, unlike the header's, have a space after."""
    filled = sum(map(bool, record.cells))
    if record.number == 1 and _SEPARATOR_LINE.match(text):
        return True
    if filled == 1 < width:
        return not any(_is_row(max(record.cells), delimiter, min(width, 3)) for delimiter in _DELIMITERS)
    lines = list(islice(io.StringIO(text, newline=None), header.line))
    is_phrase = lines[record.line - 1].strip("\ufeff \n") == ", ".join(record.cells) and ", " not in lines[-1]
    is_short = filled < width and filled <= max(2, width // 2)
    return is_phrase and is_short and all(parse_boolean(cell) is None for cell in record.cells)


def _is_row(text: str, delimiter: str, least: int) -> bool:
    """Prose has a space after its commas, and no TRUE or FALSE between them."""
    parts = text.split(delimiter)
    is_tight = len(parts) >= least and not parts[1].startswith(" ")
    return is_tight or (len(parts) > 1 and any(parse_boolean(part) is not None for part in parts))


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Two stray quotes make one cell of all between them, and each of its lines is then a whole row."""
    first, *rest = delimiter.join(cells).split("\n")
    rest = [line for line in rest if line.strip()]
    return (
        bool(rest)
        and all(line.count(delimiter) == len(cells) - 1 for line in (first, *rest))
        and all(_is_row(line, delimiter, 3) and not line.split(delimiter)[1].startswith(" ") for line in rest)
    )


def _spills(cells: list[str], width: int, positions: dict[str, int]) -> bool:
    """Text under an unnamed column, right after one that we read, may be the rest of that cell."""
    return width - 1 in positions.values() and any(cells[width : width + 1])


def _records(text: str, delimiter: str, path: Path, *, strict: bool = True) -> Iterator[_Record]:
    csv.field_size_limit(limits.DOCUMENT_BYTES)
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            yield _Record(line, number, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except MemoryError:
        raise limits.out_of_memory(path) from None
    except csv.Error as error:
        message = (
            f"The quoting is broken in the row that starts here ({error}). "
            'End each quoted cell at its closing quote, and write a quote inside one as "".'
        )
        raise InputError("CSV-INVALID", message, path, line) from None


def _find_header(text: str, required: Columns, path: Path) -> tuple[str, _Record]:
    """The header shows the delimiter: under any other, its names do not come apart."""
    declared = _SEPARATOR_LINE.match(text)
    spellings = {name: _spellings(name, others) for name, others in required.items()}
    fewest_missing = list(required)
    for delimiter in declared[1] if declared else _DELIMITERS:
        for record in islice(_records(text, delimiter, path, strict=False), _HEADER_WITHIN_ROWS):
            found = set(map(fold_name, record.cells))
            missing = [name for name in required if found.isdisjoint(spellings[name])]
            if not missing:
                return delimiter, record
            fewest_missing = min(fewest_missing, missing, key=len)
    wanted = " and ".join(f"`{name}`" for name in fewest_missing)
    message = f"No header row names {wanted}. Start the table with the row: {','.join(required)}"
    raise InputError("CSV-COLUMN-MISSING", message, path)


def _positions(header: _Record, columns: Columns, path: Path) -> dict[str, int]:
    positions = {}
    for name, others in columns.items():
        spellings = _spellings(name, others)
        found = [index for index, cell in enumerate(header.cells) if fold_name(cell) in spellings]
        if len(found) > 1:
            message = f"Columns {found[0] + 1} and {found[1] + 1} both mean `{name}`. Rename or remove one."
            raise InputError("CSV-INVALID", message, path, header.line)
        if found:
            positions[name] = found[0]
    return positions


def _spellings(name: str, others: Sequence[str]) -> set[str]:
    return {fold_name(spelling) for spelling in (name, *others)}
