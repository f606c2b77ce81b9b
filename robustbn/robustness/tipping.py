"""How each query moves if the gaps in one node depend on its value."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TippingPoint:
    """Where one query tips, as `node` grows more or less likely to be missing in `state`.

    Each ratio is the γ nearest to 1 on its side, interpolated on the grid. None: not within the grid.
    """

    node: str
    state: str
    query: str
    leaves_below: float | None
    leaves_above: float | None
    """The γ below 1, and above 1, at which the mean leaves the 95% interval that it has at γ = 1."""
    sign_below: float | None = None
    sign_above: float | None = None
    """For a contrast, the γ at which the mean crosses no effect: 0 for a difference, 1 for a ratio."""
    least: float = 1 / 16
    most: float = 16.0
    """The ends of the grid."""
