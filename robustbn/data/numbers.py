"""Columns of numbers, with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from collections.abc import Collection

import numpy as np

from robustbn.arrays import Floats, Ints
from robustbn.data.cells import tidy
from robustbn.data.columns import Sheet
from robustbn.network.formats.text import shown

# Counts stay exact in floating point below 2^53.
MOST_CASES = 10**15
_NUMBER = re.compile(r"[+-]?(?:[0-9]++[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?: [0-9]{3})+(?:[.,][0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def to_number(text: str) -> float | None:
    """A finite number, in which a comma is the decimal mark; None for any other text."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    if _SPACED_THOUSANDS.fullmatch(text):
        text = text.replace(" ", "")
    value = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.inf
    return value if math.isfinite(value) else None


def may_be_thousands(text: str) -> bool:
    return _MAY_BE_THOUSANDS.fullmatch(text) is not None


def column_numbers(sheet: Sheet, name: str, skip: Collection[int] = (), advice: str = "") -> Floats:
    """The number that each distinct text of a column stands for; NaN for the texts to skip."""
    texts = {
        code: tidy(text or "") for code, text in enumerate(sheet.columns[name].texts) if code not in skip
    }
    values = np.full(len(sheet.columns[name].texts), np.nan)
    for code, text in texts.items():
        if (value := to_number(text)) is None:
            found = f"{shown(text)} is not a number." if text else "The cell is empty, but needs a number."
            raise sheet.error(name, code, f"{found} {advice}".rstrip())
        values[code] = value
    commas, points = ([code for code, text in texts.items() if mark in text] for mark in ",.")
    if commas and points:
        pair = f"{shown(texts[commas[0]])} and {shown(texts[points[0]])}"
        raise sheet.error(name, commas[0], f"{pair} mix commas and points. Use one decimal mark alone.")
    # Semicolons come from the locales that group thousands with a point.
    doubtful = commas or (points if sheet.separator == ";" else [])
    if doubtful and all(may_be_thousands(texts[code]) for code in doubtful):
        raise sheet.error(
            name,
            doubtful[0],
            f"The mark in {shown(texts[doubtful[0]])} may group thousands or start decimals. "
            "Save the column with no thousands separator, or with other than three decimals.",
        )
    return values


def read_counts(sheet: Sheet, name: str) -> Ints:
    """How many cases each record stands for."""
    column = sheet.columns[name]
    values = column_numbers(sheet, name)
    for code in np.flatnonzero((values < 0) | (values != np.round(values))).tolist():
        raise sheet.error(
            name,
            code,
            f"{shown(column.texts[code] or '')} is not a count. Counts are whole numbers, 0 or more: "
            "survey weights are refused, because a posterior would take them for cases.",
        )
    counts = np.minimum(values, 2 * MOST_CASES)[column.codes]
    if counts.sum() > MOST_CASES:
        raise sheet.error(name, int(values.argmax()), f"The counts add up to more than {MOST_CASES:.0e}.")
    return counts.astype(np.int64)
