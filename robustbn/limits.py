"""Sizes past which a job is refused rather than left to exhaust the machine."""

from dataclasses import dataclass, fields

from robustbn.errors import InputError


@dataclass(frozen=True)
class Limits:
    """Raise a limit to run a larger job; the command line has a `--max-NAME` flag for each.

    `circuit` counts the multiplications in one pass over the likelihood or a query, `cells` the entries of
    all tables, and `stored` the numbers kept as draws: chains × draws × cells.
    """

    circuit: int = 50_000_000
    cells: int = 100_000
    stored: int = 100_000_000

    def __post_init__(self) -> None:
        for limit in fields(self):
            if getattr(self, limit.name) < 1:
                raise InputError(f"--max-{limit.name} must be at least 1.")


DEFAULT_LIMITS = Limits()
