"""A CSV file of draws or of their summaries, as JAGS, Stan, R or a spreadsheet saves it."""

import io
import itertools
import re
from pathlib import Path

import pandas as pd

from robustbn.data.cells import unescape
from robustbn.data.delimited import HEADER_SEARCH, is_separator_hint, separator_of
from robustbn.errors import InputError
from robustbn.network.formats.text import decode, read_bytes

_QUOTED_OR_INDEX = re.compile(r'"[^"]*"|\[[^\]]*\]')
_QUOTED_OR_ELEMENT = re.compile(r'"[^"]*"|(?<![^,;\t\n]) *([^,;\t\n"\[]*\[[^\]\n"]*\]) *')


def read_numbers(path: Path, encoding: str) -> pd.DataFrame:
    """The table under its header, less titles, comments and Stan's warm-up."""
    try:
        header, *body = _table_lines(decode(read_bytes(path), encoding, "--encoding").splitlines())
        separator = separator_of(header)
        has_commas = separator != "," and any("," in _QUOTED_OR_INDEX.sub("", line) for line in body)
        frame = pd.read_csv(
            io.StringIO("\n".join(map(_quote_elements, [header, *body]))),
            sep=separator,
            decimal="," if has_commas else ".",
            skipinitialspace=True,
            low_memory=False,
        )
    except (InputError, pd.errors.ParserError) as error:
        raise InputError(f"Cannot read {path} as a NetCDF-4 or CSV file: {str(error).strip()}") from None
    return frame.rename(columns=lambda name: "" if name.startswith("Unnamed: ") else unescape(name.strip()))


def _table_lines(lines: list[str]) -> list[str]:
    # Stan writes this comment between the warm-up, where it was saved, and the draws.
    warm = next((n for n, line in enumerate(lines) if line.startswith("# Adaptation terminated")), 0)
    filled = [
        (number, line)
        for number, line in enumerate(lines)
        if line.strip(' ,;\t"') and not line.startswith("#") and not is_separator_hint(line)
    ]
    if not filled:
        raise InputError("The file is empty.")
    widths = [_filled_width(line) for _, line in filled[:HEADER_SEARCH]]
    # A title is narrower than the table. So is R's header, but by the row names alone.
    narrowest = max(widths[-1] - 1, min(widths[-1], 2))
    top = len(list(itertools.takewhile(lambda width: width < narrowest, widths)))
    if top and re.search(r"\d\.\d", filled[top][1]) and not re.search("[A-DF-Za-df-z]", filled[top][1]):
        top = 0  # Numbers are no header: the first line was, and the reader will say what is amiss.
    return [filled[top][1], *(line for number, line in filled[top + 1 :] if number > warm)]


def _filled_width(line: str) -> int:
    bare = _QUOTED_OR_INDEX.sub("x", line)
    return bare.rstrip(" ,;\t").count(separator_of(bare)) + 1


def _quote_elements(line: str) -> str:
    """Keep a name such as p[1,2] in one field."""
    if "[" not in line:
        return line
    return _QUOTED_OR_ELEMENT.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], line)
