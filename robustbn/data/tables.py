"""The CSV files that robustbn writes."""

import re

import numpy as np
import pandas as pd

from robustbn.data.cells import escape
from robustbn.files import PathLike, atomic

# Semicolons and tabs too, at which a spreadsheet in another locale would start a new cell.
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^[\s#]|\s$')
_CHUNK_CELLS = 1_000_000


def csv_text(frame: pd.DataFrame) -> str:
    """CSV with no index, numbers at full precision, gaps empty, and no text that would run as a formula."""
    # An empty line would be skipped by most readers.
    empty = '""' if frame.shape[1] == 1 else ""
    parts = [",".join(_field(str(name)) for name in frame.columns) + "\n"]
    step = 1 + _CHUNK_CELLS // max(frame.shape[1], 1)
    for start in range(0, len(frame), step):
        columns = [_fields(column, empty) for _, column in frame.iloc[start : start + step].items()]
        parts.append("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
    return "".join(parts)


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    with atomic(path) as scratch:
        scratch.write_text(csv_text(frame), encoding="utf-8", newline="")


def _fields(column: pd.Series, empty: str) -> list[str]:
    if column.dtype == object:
        # Not by distinct values, among which True would be 1.
        gaps = column.isna()
        return [empty if gap else _value(value) or empty for value, gap in zip(column, gaps, strict=True)]
    codes, distinct = pd.factorize(column)
    texts = np.array([*(_value(value) or empty for value in distinct.tolist()), empty], dtype=object)
    return list(texts[codes])


def _value(value: object) -> str:
    return str(value) if isinstance(value, int | float | np.number) else _field(str(value))


def _field(text: str) -> str:
    text = escape(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
