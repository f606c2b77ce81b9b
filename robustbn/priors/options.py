"""The numbers after the colon of a spec."""

import math
from collections.abc import Mapping

from robustbn.errors import InputError, listing


def positive(text: str, what: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise InputError(f"{what} must be a positive number, not {text.strip()!r}.")
    return value


def named(text: str, defaults: Mapping[str, float]) -> dict[str, float]:
    """Read `df=7,scale=2.5`."""
    given: dict[str, float] = {}
    for part in text.split(",") if text.strip() else []:
        key, _, value = part.partition("=")
        key = key.strip().lower()
        if key not in defaults or key in given:
            expected = listing(f"{name}=..." for name in defaults)
            raise InputError(f"{part.strip()!r} is unknown or repeated. The options are {expected}.")
        given[key] = positive(value, key)
    return {**defaults, **given}
