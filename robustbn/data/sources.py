"""The wanted columns of a DataFrame, a workbook, a Parquet file or delimited text."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from robustbn.data.cells import as_text
from robustbn.data.columns import Column, Sheet, Wanted, other_columns
from robustbn.data.delimited import HEADER_SEARCH, cases_above, collect, read_delimited
from robustbn.errors import InputError

_UNREAD = {
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".sav",
    ".dta",
    ".sas7bdat",
    ".rds",
    ".rda",
    ".rdata",
    ".feather",
}
_PACKED = {".gz", ".bz2", ".xz", ".zip", ".zst"}


def sheet_of_file(raw: bytes, path: Path, encoding: str | None, wanted: Wanted) -> Sheet:
    """`encoding` is None for a file that no flag governs, which must be UTF-8."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(f"{suffix} files are not supported. Export the data as CSV, .xlsx or Parquet.")
    if suffix in _PACKED:
        raise InputError("This file is compressed. Unpack it first.")
    if suffix in (".xlsx", ".xlsm"):
        return _sheet_of_workbook(raw, wanted)
    if suffix in (".parquet", ".pq"):
        return sheet_of_frame(_through_pandas(pd.read_parquet, raw, "Parquet"), wanted)
    return read_delimited(raw, encoding, wanted)


def sheet_of_frame(frame: pd.DataFrame, wanted: Wanted) -> Sheet:
    """Rows count from 1, whatever the index. A named level of the index serves as a column."""
    levels = [i for i, name in enumerate(frame.index.names) if name is not None and name not in frame.columns]
    header = [as_text(name) for name in (*frame.columns, *(frame.index.names[i] for i in levels))]
    positions = wanted.positions(header)
    columns = {}
    for name, position in zip(wanted.names, positions, strict=True):
        level = position - frame.shape[1]
        values = frame.iloc[:, position] if level < 0 else frame.index.get_level_values(levels[level])
        try:
            codes, distinct = pd.factorize(values.array)
        except (TypeError, NotImplementedError):
            raise InputError(f"Column {name} holds lists or the like, where states should be.") from None
        # An array of float32 keeps its short spelling, which Python's floats would lose. Gaps are code -1.
        distinct = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct
        columns[name] = Column.of([*map(as_text, distinct), None], codes)
    return Sheet(columns, np.arange(1, len(frame) + 1), other_columns(header, positions), unit="row")


def _sheet_of_workbook(raw: bytes, wanted: Wanted) -> Sheet:
    """The first worksheet with a row that names every column."""
    book = _through_pandas(
        pd.read_excel,
        raw,
        ".xlsx",
        sheet_name=None,
        header=None,
        dtype=object,
        na_filter=False,
        engine="openpyxl",
    )
    tops = {title: _rows(frame.head(HEADER_SEARCH)) for title, frame in book.items()}
    named = {(title, i): wanted.named_in(row) for title, top in tops.items() for i, row in enumerate(top)}
    if not named:
        raise InputError("The workbook is empty, so the data hold no cases.")
    title, skip = max(named, key=named.__getitem__)
    rows = _rows(book[title])
    sheet = collect(enumerate(rows[skip:], skip + 1), wanted)
    sheet.unit = "row"
    sheet.warnings += cases_above(rows[:skip], rows[skip])
    if len({other for (other, _), count in named.items() if count == len(wanted.names)}) > 1:
        sheet.warnings.append(f"Several worksheets have these columns. Only the first, {title!r}, was read.")
    return sheet


def _rows(frame: pd.DataFrame) -> list[list[str]]:
    return [list(map(as_text, row)) for row in frame.to_numpy(dtype=object).tolist()]


def _through_pandas(reader: Callable[..., Any], raw: bytes, kind: str, **options: Any) -> Any:
    try:
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it drops, none of which touch the values.
            warnings.simplefilter("ignore", UserWarning)
            return reader(io.BytesIO(raw), **options)
    except ImportError:
        raise InputError(f"Reading {kind} needs an extra: pip install 'robustbn[tables]'.") from None
    except Exception as error:  # A damaged archive raises whatever the engine's own parsers do.
        cause = str(error).partition("\n")[0]
        raise InputError(f"This is not a readable {kind} file ({cause}).") from None
