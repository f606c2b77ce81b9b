"""Weights with the mean of w but far lighter tails, from the rows' independence given the completed counts."""

import numpy as np
from scipy.special import gammaln

from robustbn.arrays import Floats, Ints
from robustbn.priors.prior import Prior
from robustbn.robustness.ratio import log_constant, row_log_ratio

_COMPANIONS = 6
_LOGISTIC_PSEUDO_COUNT = 0.35


def log_conditional_weight(
    f: Prior, g: Prior, counts: Ints, log_theta: Floats, seeds: np.random.SeedSequence
) -> Floats:
    """The log of E[w | N] on each draw, or of an unbiased estimate of it, for the priors of a lone row.

    `counts` and `log_theta` are of (chains, draws, cells). Products of these over rows have the mean E w.
    """
    if f.is_dirichlet and g.is_dirichlet:
        constant = (log_constant(g) - log_constant(f))[0]
        return np.asarray(_log_beta(g.alpha, counts) - _log_beta(f.alpha, counts) + constant)
    return _resampled(f, g, counts, log_theta, np.random.default_rng(seeds))


def _resampled(f: Prior, g: Prior, counts: Ints, log_theta: Floats, rng: np.random.Generator) -> Floats:
    """Average w over the draw and some companions, weighted as importance sampling for f given N.

    Picking one of them by those weights would leave f given N invariant, so the average is unbiased.
    The companions come from an even mixture of two Dirichlets, one near each prior's row given N.
    """
    alphas = [p.alpha if p.is_dirichlet else np.maximum(p.alpha, 0) + _LOGISTIC_PSEUDO_COUNT for p in (f, g)]
    shapes = np.where(rng.random((_COMPANIONS, *counts.shape[:2], 1)) < 0.5, *alphas) + counts
    # Gamma(a) is Gamma(a + 1)·U^(1/a), whose log does not underflow.
    logs = np.log(rng.standard_gamma(shapes + 1)) - rng.standard_exponential(shapes.shape) / shapes
    logs -= _log_sum(np.moveaxis(logs, -1, 0))[..., None]
    points = np.concatenate([log_theta[None], logs])
    # The factor ∏θ^N is common to the target and both proposals.
    proposal = np.logaddexp(*(points @ alpha - _log_beta(alpha, counts) for alpha in alphas))
    importance = f.row_log_density(points)[..., 0] - proposal
    return _log_sum(importance + row_log_ratio(f, g, points)[..., 0]) - _log_sum(importance)


def _log_sum(logs: Floats) -> Floats:
    """Over the first axis."""
    logs = np.ascontiguousarray(logs)
    largest = logs.max(axis=0)
    return np.asarray(largest + np.log(np.exp(logs - largest).sum(axis=0)))


def _log_beta(alpha: Floats, counts: Ints) -> Floats:
    columns = np.ascontiguousarray(np.moveaxis(counts, -1, 0))
    cells = sum(_log_gamma(a, column) for a, column in zip(alpha, columns, strict=True))
    return np.asarray(cells - _log_gamma(alpha.sum(), columns.sum(axis=0)))


def _log_gamma(shift: float, counts: Ints) -> Floats:
    """Completed counts take few values, so a table is much the faster."""
    least, most = int(counts.min()), int(counts.max())
    if most - least > counts.size:
        return np.asarray(gammaln(shift + counts))
    return np.asarray(gammaln(shift + np.arange(least, most + 1))[counts - least])
