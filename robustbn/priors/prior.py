"""A prior with independent rows, in the one form that every family reduces to."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from robustbn.arrays import Floats, Mask
from robustbn.priors.space import Space


@dataclass(frozen=True, eq=False)
class Prior:
    """Each row's density in η is proportional to ∏θ_j^alpha_j × (1 + precision·‖η‖²/df)^(−(df + r − 1)/2).

    `alpha` has an entry for each cell (0 where fixed); `precision` and `df` have one for each row.
    A Dirichlet row has precision 0. A logistic row has precision 2/scale², with infinite `df` for the
    normal, and its `alpha` is 0 unless tilted. So witnesses and scopes are ordinary priors.
    """

    name: str
    space: Space
    alpha: Floats
    precision: Floats
    df: Floats

    @property
    def dirichlet_rows(self) -> Mask:
        return np.asarray(self.precision == 0)

    @property
    def is_dirichlet(self) -> bool:
        return bool(self.dirichlet_rows[self.space.rows].all())

    def tilted(self, tilt: Floats, name: str) -> "Prior":
        """This prior times ∏θ_j^tilt_j."""
        return replace(self, name=name, alpha=self.alpha + self.space.masked(tilt))

    def with_rows(self, rows: Mask, other: "Prior") -> "Prior":
        """This prior with the marked rows taken from `other`."""
        return Prior(
            other.name,
            self.space,
            np.where(rows[self.space.layout.cell_row], other.alpha, self.alpha),
            np.where(rows, other.precision, self.precision),
            np.where(rows, other.df, self.df),
        )

    def differing_rows(self, other: "Prior") -> Mask:
        """The active rows on which two priors differ."""
        alpha = self.space.layout.row_sums(abs(self.alpha - other.alpha)) > 0
        return np.asarray(
            (alpha | (self.precision != other.precision) | (self.df != other.df)) & (self.space.size > 0)
        )

    def row_log_density(self, log_theta: Floats) -> Floats:
        """(..., cells) to (..., rows): log densities in η, and 0 for a fixed row.

        They are normalised, except that a tilt on a logistic row multiplies the normalised density.
        """
        space = self.space
        density = space.layout.row_sums(self.alpha * space.masked(log_theta)) + self.row_log_constant()
        if not self.is_dirichlet:
            spread = self.precision * space.layout.row_sums(space.centred(log_theta) ** 2)
            df = np.where(np.isinf(self.df), 1.0, self.df)
            density -= np.where(np.isinf(self.df), spread, (df + space.size - 1) * np.log1p(spread / df)) / 2
        return density

    def row_log_constant(self) -> Floats:
        """The log of each row's normalising factor."""
        space, constant = self.space, np.zeros(self.space.layout.n_rows)
        rows = self.dirichlet_rows & (space.size > 0)
        constant[rows] = np.log(space.size[rows]) / 2 - log_beta(space, self.alpha)[rows]
        rows = ~self.dirichlet_rows & (space.size > 0)
        constant[rows] = (space.size[rows] - 1) / 2 * np.log(self.precision[rows] / (2 * np.pi))
        rows &= np.isfinite(self.df)
        half_df, half_k = self.df[rows] / 2, (space.size[rows] - 1) / 2
        constant[rows] += gammaln(half_df + half_k) - gammaln(half_df) - half_k * np.log(half_df)
        return constant

    def __repr__(self) -> str:
        return f"<Prior {self.name}: {len(self.space.rows):,} rows, {self.space.dimension:,} parameters>"


def log_beta(space: Space, shapes: Floats) -> Floats:
    """(..., cells) to (..., rows): the log multivariate beta function over each row's free cells."""
    totals = np.where(space.size > 0, space.layout.row_sums(space.masked(shapes)), 1.0)
    with np.errstate(invalid="ignore"):
        return np.asarray(space.layout.row_sums(space.masked(gammaln(shapes))) - gammaln(totals))
