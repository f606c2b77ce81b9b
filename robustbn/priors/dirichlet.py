"""The Dirichlet families."""

import numpy as np

from robustbn.arrays import Floats
from robustbn.errors import InputError
from robustbn.network.graph import Network
from robustbn.priors.options import positive
from robustbn.priors.prior import Prior
from robustbn.priors.space import Space

# Outside this range log θ or log B(α) loses the digits that the distances need.
SMALLEST, LARGEST = 1e-9, 1e9


def from_pseudo_counts(name: str, space: Space, alpha: Floats | float) -> Prior:
    layout = space.layout
    counts = space.masked(np.full(layout.n_cells, alpha, dtype=float))
    for cell in np.flatnonzero(space.free & ~((counts >= SMALLEST) & (counts <= LARGEST))):
        hint = (
            " Add --keep-zeros to hold the network's zeros fixed under every prior."
            * (counts[cell] == 0).item()
        )
        raise InputError(
            f"The pseudo-count of {layout.cell_names[cell]} is {counts[cell]:g}, "
            f"but must lie between {SMALLEST:g} and {LARGEST:g}.{hint}"
        )
    return Prior(name, space, counts, np.zeros(layout.n_rows), np.full(layout.n_rows, np.inf))


def uniform(name: str, options: str, network: Network, space: Space) -> Prior:
    return _without_options(name, options, space, 1.0)


def jeffreys(name: str, options: str, network: Network, space: Space) -> Prior:
    return _without_options(name, options, space, 0.5)


def symmetric(name: str, options: str, network: Network, space: Space) -> Prior:
    return from_pseudo_counts(name, space, positive(options, "The pseudo-count a of dirichlet:a"))


def bdeu(name: str, options: str, network: Network, space: Space) -> Prior:
    layout = space.layout
    cells = np.diff(layout.node_row_start)[layout.row_node] * np.maximum(space.size, 1)
    return from_pseudo_counts(
        name, space, positive(options, "The sample size s of bdeu:s") / cells[layout.cell_row]
    )


def expert(name: str, options: str, network: Network, space: Space) -> Prior:
    return from_pseudo_counts(name, space, positive(options, "The sample size s of expert:s") * network.theta)


def _without_options(name: str, options: str, space: Space, alpha: float) -> Prior:
    if options.strip():
        raise InputError("This prior takes no number. For another pseudo-count a, write dirichlet:a.")
    return from_pseudo_counts(name, space, alpha)
