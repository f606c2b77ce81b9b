"""The CSV files that robustbn writes, and plain tables of text."""

import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd

from robustbn.data import delimited
from robustbn.data.cells import escape, unescape
from robustbn.errors import InputError
from robustbn.files import PathLike, atomic
from robustbn.network.formats.text import in_file, read_bytes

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


def read_table(path: PathLike, encoding: str = "utf-8") -> pd.DataFrame:
    """Every cell as text. Skips blank lines, and `#` comments such as Stan writes."""
    raw = read_bytes(Path(path))
    try:
        text = delimited.Text(raw, encoding)
        for skip, line in enumerate(text.lines()):
            if line.strip() and not line.startswith("#") and not delimited.is_separator_hint(line):
                return _table(text, skip, delimited.separator_of(line))
        raise InputError("The file is empty.")
    except InputError as error:
        raise in_file(path, error) from None


def _table(text: delimited.Text, skip: int, separator: str) -> pd.DataFrame:
    records = text.records(skip, separator)
    _, header = next(records)
    body = [
        (line, fields)
        for line, fields in delimited.without_blank_lines(records, len(header))
        if len(fields) == len(header) or not fields[0].startswith("#")
    ]
    if delimited.has_row_names(body, len(header)):
        header = ["", *header]
    for record in body:
        if len(record[1]) != len(header):
            raise delimited.ragged(record, len(header))
    cells = map(unescape, itertools.chain.from_iterable(fields for _, fields in body))
    values = np.fromiter(cells, object, len(body) * len(header)).reshape(len(body), len(header))
    return pd.DataFrame(values, columns=[unescape(name) for name in header], dtype=object)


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
