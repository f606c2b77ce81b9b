"""The second half of a sweep: new rows, given the completed counts."""

import math
from typing import NamedTuple

import numpy as np

from robustbn.arrays import Floats, Ints
from robustbn.circuit.variates import Stream, gamma, log_gamma, log_uniform, normal, uniform
from robustbn.compiled import inner, tiny
from robustbn.priors.prior import Prior

_PROPOSAL_PSEUDO_COUNT = 0.4
_SPARSE = 2


class Rows(NamedTuple):
    """A prior's active rows, as the kernels take them. `alpha` has an entry for each of `cell`."""

    start: Ints
    cell: Ints
    alpha: Floats
    precision: Floats
    df: Floats
    relaxation: Floats
    """Each row's correlation, at most 0, between its old and new deviation from the conditional mean."""


def active_rows(prior: Prior, relaxation: Floats | None = None) -> Rows:
    space = prior.space
    return Rows(
        space.start.astype(np.uint64),
        space.cells.astype(np.uint64),
        prior.alpha[space.cells],
        prior.precision[space.rows],
        prior.df[space.rows],
        np.zeros(len(space.rows)) if relaxation is None else relaxation,
    )


@inner
def update_rows(
    rows: Rows, count: Ints, stream: Stream, theta: Floats, log_theta: Floats, new: Floats
) -> None:
    """Update θ and log θ in place. `new` is scratch space with an entry for each free cell."""
    for row in range(len(rows.precision)):
        if rows.precision[row] == 0:
            _dirichlet_row(rows, row, count, stream, theta, log_theta, new)
        else:
            _logistic_row(rows, row, count, stream, theta, log_theta, new)


@tiny
def _dirichlet_row(
    rows: Rows, row: int, count: Ints, stream: Stream, theta: Floats, log_theta: Floats, new: Floats
) -> None:
    first, last = rows.start[row], rows.start[row + 1]
    shape_sum, smallest = 0.0, math.inf
    for j in range(first, last):
        new[j] = rows.alpha[j] + count[rows.cell[j]]
        shape_sum += new[j]
        smallest = min(smallest, new[j])
    if smallest < 1:
        for j in range(first, last):
            new[j] = log_gamma(stream, new[j])
        _store_logs(rows, row, new, theta, log_theta)
        return
    total = 0.0
    if rows.relaxation[row] < 0:
        # θ times an independent gamma total is a vector of independent gammas.
        scale = gamma(stream, shape_sum)
        for j in range(first, last):
            new[j] = _relaxed_gamma(stream, new[j], scale * theta[rows.cell[j]], rows.relaxation[row])
            total += new[j]
    else:
        for j in range(first, last):
            new[j] = gamma(stream, new[j])
            total += new[j]
    for j in range(first, last):
        theta[rows.cell[j]] = new[j] / total
        log_theta[rows.cell[j]] = math.log(new[j] / total)


@tiny
def _relaxed_gamma(stream: Stream, shape: float, old: float, correlation: float) -> float:
    """A Metropolis step for Gamma(shape), autoregressive on the cube root, which is nearly normal."""
    d = shape - 1 / 3
    spread = math.sqrt(9 * d)
    old_x = (np.cbrt(old / d) - 1) * spread
    x = correlation * old_x + math.sqrt(1 - correlation * correlation) * normal(stream)
    root = 1 + x / spread
    if root <= 0:
        return old
    v, u = root * root * root, 1.0 - uniform(stream)
    # The density's ratio to the normal's lies between 1 − 0.0331x⁴ and 1, which mostly spares the logs.
    if u < 1 - 0.0331 * (x * x) * (x * x):
        return d * v
    log_ratio = (x * x - old_x * old_x) / 2 + d * (old / d - v + np.log(d * v / old))
    return d * v if math.log(u) < log_ratio else old


@tiny
def _store_logs(rows: Rows, row: int, log_weight: Floats, theta: Floats, log_theta: Floats) -> None:
    first, last = rows.start[row], rows.start[row + 1]
    largest, total = -math.inf, 0.0
    for j in range(first, last):
        largest = max(largest, log_weight[j])
    for j in range(first, last):
        theta[rows.cell[j]] = math.exp(log_weight[j] - largest)
        total += theta[rows.cell[j]]
    log_total = math.log(total)
    for j in range(first, last):
        theta[rows.cell[j]] /= total
        log_theta[rows.cell[j]] = log_weight[j] - largest - log_total


@tiny
def radial_log_density(rows: Rows, row: int, squared_norm: float) -> float:
    """The logistic factor of a row's prior, up to a constant, at ‖η‖²."""
    spread, df = rows.precision[row] * squared_norm, rows.df[row]
    if df == math.inf:
        return float(-spread / 2)
    return float(-(df + (rows.start[row + 1] - rows.start[row]) - 1) / 2 * math.log1p(spread / df))


@tiny
def _radial_at(rows: Rows, row: int, log_weight: Floats) -> float:
    first, last = rows.start[row], rows.start[row + 1]
    mean, squares = 0.0, 0.0
    for j in range(first, last):
        mean += log_weight[j]
    mean /= last - first
    for j in range(first, last):
        squares += (log_weight[j] - mean) ** 2
    return radial_log_density(rows, row, squares)


@inner
def _logistic_row(
    rows: Rows, row: int, count: Ints, stream: Stream, theta: Floats, log_theta: Floats, new: Floats
) -> None:
    """An independence proposal from a Dirichlet, then random walks where that proposal is poor."""
    first, last = rows.start[row], rows.start[row + 1]
    for j in range(first, last):
        new[j] = log_theta[rows.cell[j]]
    radial = _radial_at(rows, row, new)

    largest, total, exponent_sum, excess_sum, log_ratio = -math.inf, 0.0, 0.0, 0.0, 0.0
    for j in range(first, last):
        exponent = rows.alpha[j] + count[rows.cell[j]]
        shape = max(exponent, 0.0) + _PROPOSAL_PSEUDO_COUNT
        new[j] = log_gamma(stream, shape)
        largest = max(largest, new[j])
        log_ratio += (exponent - shape) * (new[j] - log_theta[rows.cell[j]])
        exponent_sum += exponent
        excess_sum += exponent - shape
    for j in range(first, last):
        total += math.exp(new[j] - largest)
    proposed = _radial_at(rows, row, new)
    if log_uniform(stream) < log_ratio - excess_sum * (largest + math.log(total)) + proposed - radial:
        radial = proposed
        _store_logs(rows, row, new, theta, log_theta)

    # A tight prior also defeats the proposal, and then every cell walks.
    tight = rows.precision[row] > 1
    log_total, moved = 0.0, False
    for j in range(first, last):
        new[j] = log_theta[rows.cell[j]]
    for j in range(first, last):
        exponent = rows.alpha[j] + count[rows.cell[j]]
        if exponent >= _SPARSE and not tight:
            continue
        old = new[j]
        information = rows.precision[row] / 2 + max(exponent * (1 - exponent / max(exponent_sum, 1e-9)), 0.0)
        new[j] += 2 / math.sqrt(information) * normal(stream)
        proposed, proposed_total = _radial_at(rows, row, new), _log_sum(new, first, last)
        log_ratio = (
            exponent * (new[j] - old) - exponent_sum * (proposed_total - log_total) + proposed - radial
        )
        if log_uniform(stream) < log_ratio:
            radial, log_total, moved = proposed, proposed_total, True
        else:
            new[j] = old
    if moved:
        _store_logs(rows, row, new, theta, log_theta)


@tiny
def _log_sum(log_weight: Floats, first: np.uint64, last: np.uint64) -> float:
    largest, total = -math.inf, 0.0
    for j in range(first, last):
        largest = max(largest, log_weight[j])
    for j in range(first, last):
        total += math.exp(log_weight[j] - largest)
    return largest + math.log(total)
