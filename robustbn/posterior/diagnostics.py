"""Convergence, by ArviZ's rank-normalised R-hat and bulk effective sample size."""

from dataclasses import dataclass

import numpy as np

from robustbn.arrays import Floats, Ints, Mask
from robustbn.posterior.error import mean_error
from robustbn.priors.space import Space

MAX_R_HAT = 1.01
MIN_ESS = 400
_SUSPECTS = 12


@dataclass(frozen=True, eq=False)
class Convergence:
    """`ess` and `r_hat` for each cell: NaN where it is fixed or was not examined."""

    ess: Floats
    r_hat: Floats

    @property
    def failing(self) -> Mask:
        return np.asarray((self.ess < MIN_ESS) | (self.r_hat > MAX_R_HAT))

    @property
    def converged(self) -> bool:
        return not self.failing.any()

    @property
    def min_ess(self) -> float:
        return float(np.fmin.reduce(self.ess))

    @property
    def max_r_hat(self) -> float:
        return float(np.fmax.reduce(self.r_hat))

    @property
    def worst_first(self) -> Ints:
        """The examined cells, failing ones first, by rising ESS."""
        order = np.lexsort((self.ess, ~self.failing))
        return order[~np.isnan(self.ess[order])]


def diagnose(log_theta: Floats, space: Space) -> Convergence:
    """Examine every free cell."""
    cells, twins = _distinct_cells(space)
    found = _examine(log_theta, cells)
    found.ess[twins[1]], found.r_hat[twins[1]] = found.ess[twins[0]], found.r_hat[twins[0]]
    return found


def screen(log_theta: Floats, space: Space) -> Convergence:
    """Examine only the cells that mix worst by batch means: far cheaper, for refits and between rounds."""
    cells, _ = _distinct_cells(space)
    if len(cells) <= _SUSPECTS:
        return _examine(log_theta, cells)
    values = log_theta[..., cells]
    low, high = np.quantile(values[:, :: max(values.shape[1] // 50, 1)], [0.1, 0.9], axis=(0, 1))
    np.clip(values, low, high, out=values)
    slowness = mean_error(values) / np.maximum(values.std(axis=(0, 1)), 1e-300)
    return _examine(log_theta, cells[np.argsort(-slowness)[:_SUSPECTS]])


def mean_errors(log_theta: Floats, space: Space) -> Floats:
    """ArviZ's Monte Carlo error of each cell's mean; 0 where it is fixed."""
    from arviz_stats.base import array_stats

    cells, twins = _distinct_cells(space)
    errors = np.zeros(log_theta.shape[-1])
    with np.errstate(all="ignore"):
        for cell in cells:
            errors[cell] = array_stats.mcse(np.exp(log_theta[..., cell]), chain_axis=0, draw_axis=1)
    errors[twins[1]] = errors[twins[0]]
    return errors


def _distinct_cells(space: Space) -> tuple[Ints, Ints]:
    """The cells worth examining, and the pairs in binary rows, whose second cell mirrors the first."""
    first = space.start[:-1][space.size[space.rows] == 2]
    twins = space.cells[np.array([first, first + 1])]
    return np.setdiff1d(space.cells, twins[1]), twins


def _examine(log_theta: Floats, cells: Ints) -> Convergence:
    from arviz_stats.base import array_stats

    ess, r_hat = np.full((2, log_theta.shape[-1]), np.nan)
    with np.errstate(all="ignore"):
        for cell in cells:
            theta = np.exp(log_theta[..., cell])
            ess[cell] = array_stats.ess(theta, chain_axis=0, draw_axis=1)
            # ArviZ gives no R-hat for a lone chain, so compare its halves.
            chains = theta if len(theta) > 1 else theta[0, theta.size % 2 :].reshape(2, -1)
            r_hat[cell] = array_stats.rhat(chains, chain_axis=0, draw_axis=1)
    return Convergence(ess, r_hat)
