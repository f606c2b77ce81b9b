"""Lines that are not cases: headers that come again, and notes or totals at either end."""

from collections.abc import Mapping

import numpy as np

from robustbn.arrays import Ints, Mask
from robustbn.data.cells import TOTALS, Names, tidy
from robustbn.data.columns import Column, Sheet
from robustbn.errors import InputError, listing
from robustbn.network.formats.text import shown

# pandas calls a margin All.
_MARGINS = TOTALS | {"All"}


def drop_repeated_headers(sheet: Sheet, declared: Mapping[str, tuple[str, ...]]) -> None:
    """Files joined end to end repeat their header. But nodes A and B may well have states A and B."""
    titles = Names(sheet.columns)
    repeats, in_place = np.ones(len(sheet.lines), bool), np.ones(len(sheet.lines), bool)
    is_title: dict[str, Mask] = {}
    for position, (name, column) in enumerate(sheet.columns.items()):
        found = [None if text is None else titles.find(text) for text in column.texts]
        is_title[name] = np.array([title is not None for title in found], bool)
        repeats &= is_title[name][column.codes]
        if not repeats.any():
            return
        in_place &= np.array([title == position for title in found])[column.codes]
    where = f"{sheet.unit} {listing(map(str, sheet.lines[repeats]), 5)}"
    judges = [name for name in sheet.columns if declared.get(name) or name not in declared]
    if any(_rules_out(sheet.columns[name], repeats, declared.get(name, ())) for name in judges):
        if not in_place[repeats].all():
            raise InputError(f"A second header, with its columns in another order, is on {where}.")
        sheet.warnings.append(f"The header comes again on {where}, which was skipped.")
        sheet.keep(~repeats)
    elif not judges and not any(is_title[n][c.codes[~repeats]].any() for n, c in sheet.columns.items()):
        if len(sheet.columns) > 1:
            raise InputError(
                f"The header seems to come again on {where}. Remove it or, if that is a case, "
                "declare the states in a network file."
            )
        (column,) = sheet.columns.values()
        if any(titles.strictly(column.texts[code] or "") is not None for code in column.codes[repeats]):
            sheet.warnings.append(f"The column's own name, on {where}, was taken as a state.")


def _rules_out(column: Column, records: Mask, states: tuple[str, ...]) -> bool:
    names = Names(states)
    return all(names.find(column.texts[code] or "") is None for code in np.unique(column.codes[records]))


def drop_empty_records(sheet: Sheet) -> None:
    """Where each record needs a number, one with nothing at all is a spreadsheet's empty row."""
    empty = np.ones(len(sheet.lines), bool)
    for column in sheet.columns.values():
        empty &= np.array([not tidy(text or "") for text in column.texts], bool)[column.codes]
    if empty.any():
        sheet.keep(~empty)


def check_ends(sheet: Sheet, observed: Mapping[str, Mask]) -> None:
    """Catch a first or last record whose every value is new: with no declared states, nothing else can.

    `observed` has, for each node with states from the data, the records in which it is not missing.
    """
    filled = np.flatnonzero(np.any(list(observed.values()), axis=0))
    for record in (filled[0], filled[-1]) if len(filled) >= 5 else ():
        columns = [sheet.columns[node] for node, seen in observed.items() if seen[record]]
        is_new = all((column.codes == column.codes[record]).sum() == 1 for column in columns)
        values = [tidy(column.texts[column.codes[record]] or "") for column in columns]
        where = f"{sheet.unit} {sheet.lines[record]}"
        if is_new and values[0] in TOTALS:
            raise InputError(
                f"On {where}: {values[0]!r} seems to label a total. Remove it or, if that is a case, "
                "declare the states in a network file."
            )
        # Where most values stand alone, as in a short table of counts, one more says nothing.
        if is_new and all(2 * len(column.texts) <= len(filled) + 3 for column in columns):
            sheet.warnings.append(
                f"No other case has the values on {where} ({listing(map(shown, values), 3)}), which became "
                "states. If that is a note, a total or a second header, remove it."
            )


def check_margin(node: str, states: tuple[str, ...], codes: Ints, counts: Ints, sheet: Sheet) -> None:
    """Catch the margins of a table of counts, which would count each case again."""
    by_state = np.bincount(codes[codes >= 0], counts[codes >= 0], len(states))
    for code, state in enumerate(states):
        if state in _MARGINS and 2 * by_state[code] in (by_state.sum(), counts.sum()):
            line = sheet.lines[np.argmax(codes == code)]
            raise InputError(
                f"On {sheet.unit} {line}: {state!r} seems to label a total, as it counts as many cases as "
                f"the rest of column {node}. Remove the totals or, if that is a state, declare the states "
                "in a network file."
            )


def check_empty_end(sheet: Sheet, counts: Ints, empty: Mask, gaps_modelled: bool) -> None:
    """Final cases with nothing observed may be a total, or a spreadsheet's empty rows."""
    run = len(empty) if empty.all() else int(empty[::-1].argmin())
    where = f"{sheet.unit} {sheet.lines[-run]}"
    if run == 1 and len(counts) > 3 and 2 * counts[-1] == counts.sum():
        sheet.warnings.append(f"The count on {where} is the sum of the others. If it is a total, remove it.")
    elif run and run == empty.sum() and gaps_modelled and (counts == 1).all():
        sheet.warnings.append(
            f"From {where} on, every cell is empty. These were taken as cases, and so bear on the model of "
            "the gaps. If they are only empty rows, remove them."
        )
