"""KL divergences from the original network, in bits, as functions of the new rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr, xlogy

from robustbn.arcs.function import Parameters
from robustbn.arcs.programme import without_idle_rows
from robustbn.arcs.simplices import ROUNDING, Simplices
from robustbn.arrays import Floats

_GAP = 1e-10
_MOST_STEPS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Divergence:
    """Call it with the new table, of (rows, states), or with a value for each free parameter.

    It is infinite where a setting rules out something that was possible.
    """

    name: str
    parameters: Parameters

    def __call__(self, *values: ArrayLike) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            nats = self._nats(self.parameters.setting(values))
        return np.where(np.isnan(nats), np.inf, np.maximum(nats, 0.0))[()] / math.log(2)

    @cached_property
    def minimiser(self) -> Floats:
        """A setting, of (rows, states), at which the divergence is least."""
        return self._minimise()

    @property
    def minimum(self) -> float:
        return float(self(self.minimiser))

    def _nats(self, setting: Floats) -> Floats:
        raise NotImplementedError

    def _minimise(self) -> Floats:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{self.name}: at least {self.minimum:.4g} bits>"


@dataclass(frozen=True, eq=False, repr=False)
class JointDivergence(Divergence):
    """log(P'(e)/P(e)) + Σ P(a, b, z | e)·log(θ/θ')."""

    weights: Floats
    """P(b, z | e)."""
    evidence: Floats
    """The form P'(e)/P(e)."""
    constant: float
    """Σ P(a, b, z | e)·log θ."""

    def _nats(self, setting: Floats) -> Floats:
        cross = xlogy(self.weights, setting).sum(axis=(-2, -1))
        return np.asarray(np.log(np.tensordot(setting, self.evidence, 2)) + self.constant - cross)

    def _minimise(self) -> Floats:
        """At the minimum, θ' = weights/(λ·evidence + μ_z) with Σμ_z = 0, and that sum falls as λ rises."""
        from scipy.optimize import brentq

        # With the child observed, many settings tie. This one keeps P(e); the search would end on zeros.
        setting, imbalance = self._at_price(1.0)
        if abs(imbalance) <= ROUNDING:
            return setting

        def excess(log_price: float) -> float:
            return self._at_price(math.exp(log_price))[1] - ROUNDING

        low, high = -1.0, 1.0
        while excess(low) <= 0:
            low *= 2
        while excess(high) > 0 and high < 500:
            high *= 2
        return self._at_price(math.exp(brentq(excess, low, high, xtol=1e-14, maxiter=500)))[0]

    def _at_price(self, price: float) -> tuple[Floats, float]:
        """The setting that maximises Σ weights·log θ' − price·evidence, and the sum of its rows' μ."""
        floor = self.evidence.min(axis=1, keepdims=True)
        cheapest = self.evidence - floor <= ROUNDING * floor
        cost = price * np.where(cheapest, 0.0, self.evidence - floor)
        shift = np.maximum((self.weights - cost).max(axis=1, keepdims=True), 0.0)
        for _ in range(_MOST_STEPS):
            # Newton's method on a convex function, from below, never overshoots.
            below = np.where(self.weights > 0, cost + shift, 1.0)
            setting = self.weights / below
            surplus = setting.sum(axis=1, keepdims=True) - 1
            if surplus.max() < 1e-14:
                break
            slope = (setting / below).sum(axis=1, keepdims=True)
            shift += np.divide(surplus, slope, out=np.zeros_like(shift), where=surplus > 0)
        # What a row has left goes to the states that add least to P'(e).
        spare = cheapest * self.parameters.default
        spare = np.where(spare.any(axis=1, keepdims=True), spare, cheapest)
        setting = setting + np.where(surplus < -1e-14, -surplus, 0.0) * spare / spare.sum(
            axis=1, keepdims=True
        )
        return setting / setting.sum(axis=1, keepdims=True), float((shift - price * floor).sum())


@dataclass(frozen=True, eq=False, repr=False)
class MarginalDivergence(Divergence):
    """Σ P(v | e)·log(P(v | e)/P'(v | e)), over the states of some nodes."""

    original: Floats
    forms: Floats
    """P'(v, e), of (v, rows, states)."""

    def _nats(self, setting: Floats) -> Floats:
        return np.asarray(rel_entr(self.original, self._distribution(setting)).sum(axis=-1))

    def _distribution(self, setting: Floats) -> Floats:
        joint = np.tensordot(setting, self.forms, ((-2, -1), (1, 2)))
        return np.asarray(joint / joint.sum(axis=-1, keepdims=True))

    def _minimise(self) -> Floats:
        """Fully corrective Frank–Wolfe over the distributions that settings reach, which form a polytope."""
        default, evidence = self.parameters.default, self.forms.sum(axis=0)
        simplices, possible = Simplices.of_table(default), self.original > 0
        target, forms = self.original[possible], self.forms[possible]
        corners, shares = default[None], np.ones(1)
        for _ in range(_MOST_STEPS):
            reached = shares @ self._distribution(corners)[:, possible]
            gain, corner = simplices.maximise(
                np.tensordot(target / reached, forms, 1).ravel(), evidence.ravel()
            )
            corner = without_idle_rows(corner.reshape(default.shape), list(self.forms), default)
            # The divergence is within log(gain) of its minimum.
            if gain[0] < 1 + _GAP:
                break
            trial = np.concatenate([corners, corner[None]])
            points = self._distribution(trial)[:, possible]
            mixed = _best_mixture(target, points, np.append(shares, 0.0))
            if not target @ np.log(mixed @ points / reached) > 1e-16:
                break
            corners, shares = trial[mixed > 0], mixed[mixed > 0]
        weights = shares / np.tensordot(corners, evidence, 2)
        return np.asarray(np.tensordot(weights / weights.sum(), corners, 1))


def _best_mixture(target: Floats, points: Floats, start: Floats) -> Floats:
    """The shares that maximise Σ target·log(shares @ points), by Newton steps that keep them non-negative."""
    from scipy.optimize import nnls

    def objective(shares: Floats) -> float:
        return float(xlogy(target, shares @ points).sum())

    shares, root = start, np.sqrt(target)
    for _ in range(_MOST_STEPS):
        # The Newton step is a least-squares problem. Its last line only sets the scale.
        design = root[:, None] * (points.T / (shares @ points)[:, None] - 2)
        proposal = nnls(np.vstack([design, np.ones(len(shares))]), np.append(0 * root, 1.0), maxiter=10_000)[
            0
        ]
        step, before = proposal / proposal.sum() - shares, objective(shares)
        sizes = (size for size in 0.5 ** np.arange(40) if objective(shares + size * step) > before)
        size = next(sizes, None)
        if size is None:
            break
        shares = np.maximum(shares + size * step, 0.0)
    return shares
