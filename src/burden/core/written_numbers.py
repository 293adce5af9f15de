"""Numbers as people write them, with a decimal point or a decimal comma.

The rule for thousands, in every table: `1,234` and `1.234` follow the decimal mark that the rest of
the column shows, or else the rest of the table. Failing that, a point in a comma-separated file is a
decimal point, and anything else is refused. Where only a whole number will do, `1,234` is 1234.
A case that this does not settle gets an error, not another guess.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

_SPACERS = " '\u2019\u00a0\u202f\u2009"


def _notation(mark: str, grouper: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:[{grouper}{_SPACERS}]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{grouper}]\d\d)+[{grouper}]\d{{3}}" if grouper == "," else thousands
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{mark}]?\d)(?P<whole>{thousands}|{lakhs}|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][+-]?\d+)?",
        re.ASCII,
    )


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
# `1,000` is whole under either decimal mark.
_WHOLE_ONLY_AS_THOUSANDS = re.compile(r"[1-9]\d{0,2},(?!000)\d{3}", re.ASCII)


def readings(text: str) -> dict[str, float]:
    """The finite value of the text under each decimal mark that it can be read with."""
    text = text.replace("\u2212", "-").removeprefix("$").removesuffix("$").strip()
    values = {}
    for mark, notation in _NOTATIONS.items():
        if match := notation.fullmatch(text):
            whole = "".join(filter(str.isdigit, match["whole"]))
            value = float(f"{match['sign']}{whole}.{match['fraction'] or 0}{match['exponent'] or ''}")
            if math.isfinite(value):
                values[mark] = value
    return values


class NumberReader:
    """Reads the numbers of one table. Its rows are searched for a decimal mark only once a cell needs it."""

    def __init__(self, rows: Iterable[Sequence[str]], positions: Mapping[str, int], delimiter: str) -> None:
        self._rows, self._positions, self._delimiter = rows, positions, delimiter

    def read(self, text: str, column: str, *, whole: bool) -> float:
        """A ValueError says what is wrong, and what to write."""
        values = readings(text)
        if not values:
            raise ValueError(
                f"`{text}` is not a number. Write digits, such as 12.5, or leave the cell empty."
            )
        if len(set(values.values())) == 1:
            value = next(iter(values.values()))
        elif mark := self._decimal_mark(text, column, whole=whole):
            value = values[mark]
        else:
            small, large = sorted(values.values())
            raise ValueError(
                f"`{text}` could be {small:g} or {large:.0f}, and the rest of the table does not settle it. "
                f"Write {text}0 for the first, or {large:.0f} for the second."
            )
        if whole and not value.is_integer():
            raise ValueError(f"`{text}` is not a whole number. Write digits only, such as 1234.")
        return value

    def _decimal_mark(self, text: str, column: str, *, whole: bool) -> str | None:
        if whole and _WHOLE_ONLY_AS_THOUSANDS.fullmatch(text):
            return "."
        shown = self._marks.get(self._positions.get(column, -1)) or set().union(*self._marks.values())
        if not shown and self._delimiter == "," and "." in text:
            return "."
        return next(iter(shown)) if len(shown) == 1 else None

    @cached_property
    def _marks(self) -> dict[int, set[str]]:
        """By position. `0,5` and `1.234.567` each show a decimal comma. `1,234` shows nothing."""
        shown: dict[int, set[str]] = {}
        for cells in self._rows:
            for position, cell in enumerate(cells):
                if ("." in cell or "," in cell) and len(values := readings(cell)) == 1:
                    shown.setdefault(position, set()).update(values)
        return shown


def unambiguous(value: float) -> str:
    """Text that has one value, whichever decimal mark its reader expects."""
    text = repr(value)
    return text + "0" if len(set(readings(text).values())) > 1 else text
