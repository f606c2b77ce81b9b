"""The logistic families, under which the log-odds of any two states is t(df, 0, scale) or N(0, scale²)."""

import numpy as np

from robustbn.errors import InputError
from robustbn.network.graph import Network
from robustbn.priors.options import named
from robustbn.priors.prior import Prior
from robustbn.priors.space import Space


def student(name: str, options: str, network: Network, space: Space) -> Prior:
    chosen = named(options, {"df": 7.0, "scale": 2.5})
    if not 1 <= chosen["df"] <= 1e6:
        raise InputError("df must lie between 1 and 1e6. For the limit, use logistic-normal.")
    return _prior(name, space, **chosen)


def normal(name: str, options: str, network: Network, space: Space) -> Prior:
    return _prior(name, space, df=np.inf, **named(options, {"scale": 2.5}))


def _prior(name: str, space: Space, df: float, scale: float) -> Prior:
    if not 1e-3 <= scale <= 1e3:
        raise InputError("scale must lie between 0.001 and 1000.")
    rows = space.layout.n_rows
    return Prior(name, space, np.zeros(space.layout.n_cells), np.full(rows, 2 / scale**2), np.full(rows, df))
