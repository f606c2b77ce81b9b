"""The observed-data likelihood, for callers outside the kernels."""

import numpy as np

from robustbn.arrays import Floats
from robustbn.circuit import passes
from robustbn.circuit.compile import Circuit


def log_likelihood(circuit: Circuit, log_theta: Floats) -> tuple[float, Floats]:
    """The log likelihood at one vector of cells, and its gradient in log θ: the expected counts."""
    work, flow = passes.workspace(circuit), np.empty(len(circuit.weight))
    value = passes.log_likelihood(circuit, np.array(log_theta, dtype=float), work)
    passes.expected_counts(circuit, work, flow)
    return value, flow[: circuit.n_cells]


def case_log_likelihoods(circuit: Circuit, log_theta: Floats) -> Floats:
    """(..., cells) to (..., cases), on a circuit compiled with `per_case`."""
    draws = np.require(log_theta, float, ["C", "W"]).reshape(-1, circuit.n_cells)
    out = np.empty((len(draws), len(circuit.root_start) - 1))
    passes.case_log_probabilities(circuit, draws, passes.workspace(circuit), out)
    return out.reshape(*log_theta.shape[:-1], out.shape[1])


def log_of(theta: Floats) -> Floats:
    """log θ, with -inf for a zero and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(theta)
