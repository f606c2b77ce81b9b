"""Records from text with commas, semicolons or tabs, each with its line.

pandas would pad a short line with gaps and lose the line numbers, so this uses the `csv` module.
"""

import csv
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

import numpy as np

from robustbn.arrays import Ints
from robustbn.data.cells import TOTALS
from robustbn.data.columns import Column, Sheet, Wanted, other_columns
from robustbn.errors import InputError
from robustbn.network.formats.text import at_line, decode, shown

SEPARATORS = ",;\t"
HEADER_SEARCH = 200
"""The header must be within this many lines of the top."""
_CHUNK_CELLS = 20_000

Record = tuple[int, list[str]]


class StrayQuoteError(InputError):
    """Text follows a closing quote."""


class Text:
    """A file's lines, which can be read many times without holding them all."""

    def __init__(self, raw: bytes, encoding: str | None) -> None:
        self._raw, self._encoding = raw, encoding or "utf-8"
        decode(raw, self._encoding, encoding and "--encoding")
        self.warnings: list[str] = []

    def lines(self, skip: int = 0) -> Iterator[str]:
        stream = io.TextIOWrapper(io.BytesIO(self._raw), self._encoding, newline="")
        # Files joined end to end have a byte-order mark at each seam.
        return (line.lstrip("\ufeff") for line in itertools.islice(stream, skip, None))

    def records(self, skip: int, separator: str, strict: bool = True) -> Iterator[Record]:
        """Unless `strict`, text may follow a closing quote, but then no field may span lines."""
        reader = csv.reader(self.lines(skip), delimiter=separator, skipinitialspace=True, strict=strict)
        line = skip + 1
        unclosed = "A double quote opens here, and is not closed where a field ends."
        try:
            for fields in reader:
                last = skip + reader.line_num
                if last > line:
                    if not strict:
                        raise at_line(line, unclosed)
                    self._note_long_field(fields, separator, line, last)
                yield line, fields
                line = last + 1
        except csv.Error as error:
            if "expected after" in str(error):
                raise StrayQuoteError(f"On line {line}: {unclosed}") from None
            too_long = "A field is too long to read. Is a double quote left open?"
            raise at_line(line, too_long if "field limit" in str(error) else unclosed) from None

    def _note_long_field(self, fields: list[str], separator: str, first: int, last: int) -> None:
        inside = sum(field.count(separator) for field in fields if "\n" in field or "\r" in field)
        if inside >= (last - first) * (len(fields) - 1) and not self.warnings:
            self.warnings.append(
                f"Lines {first} to {last} were read as one case, because a quoted field spans them. "
                "If they are several cases, remove the stray double quotes."
            )


def read_delimited(raw: bytes, encoding: str | None, wanted: Wanted) -> Sheet:
    text = Text(raw, encoding)
    top = list(itertools.islice(text.lines(), HEADER_SEARCH))
    skip, separator = _find_header(top, wanted)
    try:
        sheet = collect(text.records(skip, separator), wanted)
    except StrayQuoteError:
        sheet = collect(text.records(skip, separator, strict=False), wanted)
    above = [_first_record([line], separator) for line in top[:skip]]
    sheet.warnings += text.warnings + cases_above(above, _first_record(top[skip:], separator))
    sheet.separator = separator
    return sheet


def _first_record(lines: Iterable[str], separator: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _find_header(top: list[str], wanted: Wanted) -> tuple[int, str]:
    """The first line that names every column or, for the sake of the error, the one that names most."""
    filled = [skip for skip, line in enumerate(top) if line.strip() and not is_separator_hint(line)]
    if not filled:
        raise InputError("The file is empty, so the data hold no cases.")
    best, most = (filled[0], separator_of(top[filled[0]])), 0
    for skip in filled:
        headers = {separator: _first_record(top[skip:], separator) for separator in SEPARATORS}
        named, _, _, separator = max(
            (wanted.named_in(header), len(header), -SEPARATORS.index(separator), separator)
            for separator, header in headers.items()
        )
        if named == len(wanted.names):
            return skip, separator
        if named > most:
            best, most = (skip, separator), named
    if not most and wanted.names:
        raise InputError(
            f"No line names the columns, such as {wanted.names[0]!r}, with a comma, semicolon or tab between "
            f"them. The file begins {shown(top[filled[0]].strip())}."
        )
    return best


def is_separator_hint(line: str) -> bool:
    """Excel's `sep=;`."""
    return re.fullmatch(r'"?sep=.?"?', line.strip(), re.IGNORECASE) is not None


def separator_of(header: str) -> str:
    """A tab or semicolon outside quotes wins, since names such as `p[1,2]` hold commas."""
    bare = re.sub(r'"[^"]*"?', "", header)
    return next((separator for separator in "\t;" if separator in bare), ",")


def cases_above(above: Sequence[Sequence[str]], header: Sequence[str]) -> list[str]:
    """A warning if the lines above the header look less like a title than like cases."""
    full = [row for row in above if len(row) == len(header) and 2 * sum(map(bool, row)) > max(len(row), 2)]
    skipped = f"The header is on line {len(above) + 1}. All above it was skipped, though it may hold cases."
    return [skipped] if full else []


def collect(records: Iterator[Record], wanted: Wanted) -> Sheet:
    """Take the wanted columns from records, of which the first is the header."""
    _, header = next(records)
    positions = wanted.positions(header)
    named = max(position for position, cell in enumerate(header, 1) if cell.strip() or position == 1)
    body = without_blank_lines(records, len(header))
    first = list(itertools.islice(body, 1000))
    shift = int(has_row_names(first, len(header)))
    width = len(first[0][1]) if first and len(first[0][1]) >= named else len(header)
    totals: list[int] = []
    rows = _checked(itertools.chain(first, body), width, len(header) + shift, totals)
    texts, codes, lines = _encode(rows, [position + shift for position in positions])
    columns = {name: Column.of(texts, column) for name, column in zip(wanted.names, codes.T, strict=True)}
    has_untitled_values = any("".join(fields[named + shift :]).strip() for _, fields in first)
    sheet = Sheet(columns, lines, other_columns(header if has_untitled_values else header[:named], positions))
    if len(totals) == 1 and (shift or 0 not in positions):
        sheet.warnings.append(f"Line {totals[0]} was taken as a case, but is labelled as a total.")
    if shift:
        sheet.warnings.append(
            "Each line has one field more than the header, so its first was taken as a row name, as R writes."
        )
    return sheet


def without_blank_lines(records: Iterator[Record], width: int) -> Iterator[Record]:
    """A line of bare separators is a case with nothing observed, and so is an empty line of one column."""
    for record in records:
        fields = record[1]
        if len(fields) == width or any(map(str.strip, fields)):
            yield record
        elif width == 1:
            yield record[0], [""]
        elif len(fields) > width:
            yield record


def has_row_names(first: Sequence[Record], width: int) -> bool:
    """Whether these records begin with a name that the header has no title for, as from R's `write.table`."""
    return (
        len(first) > 1
        and all(len(fields) == width + 1 for _, fields in first)
        and len({fields[0] for _, fields in first}) == len(first)
        and any(fields[-1].strip() for _, fields in first)
    )


def ragged(record: Record, width: int) -> InputError:
    line, fields = record
    cause = "Put double quotes round a value that holds the separator."
    if len(fields) < width:
        cause = "Keep the separators of missing values, and remove any note that is not a case."
    return at_line(line, f"The header has {width} fields, but this line has {len(fields)}. {cause}")


def _checked(records: Iterator[Record], width: int, titled: int, totals: list[int]) -> Iterator[Record]:
    """Empty fields may trail, if on every line: on some alone, they may be values pushed out of place.

    The lines that are labelled as totals are added to `totals`.
    """
    first = None
    for record in records:
        fields, first = record[1], first or record
        if len(fields) != width or (width > titled and any(map(str.strip, fields[titled:]))):
            if any(map(str.strip, fields)):
                raise ragged(first if len(fields) == titled else record, titled)
            record = record[0], [""] * width
        elif fields[0] in TOTALS:
            totals.append(record[0])
        yield record


def _encode(records: Iterator[Record], positions: list[int]) -> tuple[list[str], Ints, Ints]:
    """The distinct texts, each cell's number among them, and each record's line."""
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    # With a single position, itemgetter would give a text and not a sequence.
    pick = itemgetter(*positions) if len(positions) > 1 else itemgetter(slice(positions[0], positions[0] + 1))
    codes, lines = [np.empty(0, np.uint8)], [np.empty(0, np.int64)]
    while chunk := list(itertools.islice(records, 1 + _CHUNK_CELLS // len(positions))):
        cells = itertools.chain.from_iterable(map(pick, map(itemgetter(1), chunk)))
        block = np.fromiter(map(numbers.__getitem__, cells), np.uint32, len(chunk) * len(positions))
        codes.append(block.astype(np.min_scalar_type(len(numbers))))
        lines.append(np.fromiter(map(itemgetter(0), chunk), np.int64, len(chunk)))
    return list(numbers), np.concatenate(codes).reshape(-1, len(positions)), np.concatenate(lines)
