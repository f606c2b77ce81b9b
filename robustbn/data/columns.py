"""The wanted columns of any source, each as its distinct texts and a code for every record."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from robustbn.arrays import Ints, Mask
from robustbn.data.cells import Names, tidy
from robustbn.errors import InputError, listing, suggestion


@dataclass(frozen=True)
class Column:
    """`texts` are in order of first appearance. None is a DataFrame's own missing value."""

    texts: Sequence[str | None]
    codes: Ints

    @classmethod
    def of(cls, texts: Sequence[str | None], codes: Ints) -> "Column":
        """Keep only the texts that `codes` uses."""
        renumbered, used = pd.factorize(codes)
        return cls([texts[code] for code in used], renumbered.astype(np.min_scalar_type(len(used))))

    def totals(self, counts: Ints) -> Ints:
        """The number of cases with each text."""
        return np.bincount(self.codes, counts, len(self.texts)).astype(np.int64)


@dataclass
class Sheet:
    """Columns by the name that was asked for, and the line or row on which each record starts."""

    columns: dict[str, Column]
    lines: Ints
    ignored: list[str]
    unit: str = "line"
    separator: str = ""
    """Empty unless the source is a text file."""
    warnings: list[str] = field(default_factory=list)

    def keep(self, records: Mask) -> None:
        self.columns = {name: Column.of(c.texts, c.codes[records]) for name, c in self.columns.items()}
        self.lines = self.lines[records]

    def error(self, name: str, code: int, message: str) -> InputError:
        """An error that points to the first cell of a column that holds one of its texts."""
        line = self.lines[np.argmax(self.columns[name].codes == code)]
        return InputError(f"On {self.unit} {line}, column {name}: {message}")


class Wanted:
    """The columns to look for in a header. `advice` follows the error for one that is absent."""

    def __init__(self, names: Sequence[str], advice: str = "") -> None:
        self.names, self._index, self._advice = tuple(names), Names(names), advice

    def named_in(self, header: Sequence[str]) -> int:
        return len({self._index.find(cell) for cell in set(header)} - {None})

    def positions(self, header: Sequence[str]) -> list[int]:
        """Where each wanted column stands. A column spelt as the name is beats one that differs in case."""
        close: dict[int | None, list[int]] = {}
        exact: dict[int | None, list[int]] = {}
        for position, cell in enumerate(header):
            close.setdefault(self._index.find(cell), []).append(position)
            exact.setdefault(self._index.strictly(cell), []).append(position)
        found = [exact.get(i) or close.get(i, []) for i in range(len(self.names))]
        absent = [name for name, columns in zip(self.names, found, strict=True) if not columns]
        if absent:
            others = [tidy(header[position])[:60] for position in close.get(None, [])]
            hint = suggestion(absent[0], others) or f" The columns are {listing(_titles(header)) or 'none'}."
            raise InputError(f"There is no column for {listing(absent)}.{hint} {self._advice}".rstrip())
        for name, columns in zip(self.names, found, strict=True):
            if len(columns) > 1:
                which = " and ".join(str(position + 1) for position in columns[:2])
                raise InputError(f"Columns {which} are both named {name!r}. Remove or rename one.")
        return [columns[0] for columns in found]


def other_columns(header: Sequence[str], used: Sequence[int]) -> list[str]:
    """The titles of the columns that are not used."""
    taken = set(used)
    return [title for position, title in enumerate(_titles(header)) if position not in taken]


def _titles(header: Sequence[str]) -> list[str]:
    return [tidy(cell)[:60] or f"(unnamed column {i})" for i, cell in enumerate(header, 1)]
