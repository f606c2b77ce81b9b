"""Small incomplete data sets whose posterior is known exactly."""

import numpy as np
from scipy import special

from robustbn.data.cases import Cases
from robustbn.network.graph import Network
from robustbn.posterior.error import mean_error
from robustbn.posterior.problem import Problem
from tests import oracles


def small_problem():
    rng = np.random.default_rng(1)
    states = {"A": ("a", "b", "c"), "B": ("a", "b"), "C": ("a", "b")}
    graph = Network(states, {"B": ("A",), "C": ("A", "B")})
    weights = rng.exponential(size=graph.n_cells)
    network = graph.with_theta(weights / graph.layout.row_sums(weights)[graph.layout.cell_row])
    return Problem(network, oracles.random_cases(rng, network, 10, 0.3))


def pair_problem():
    """A → B, both binary, with one empty cell."""
    network = Network({"A": ("a", "b"), "B": ("a", "b")}, {"B": ("A",)})
    codes = np.array([[0, 0], [0, 1], [1, 0], [-1, 0], [-1, 1], [1, -1]])
    return Problem(network, Cases.merge(network.nodes, codes, np.array([6, 3, 2, 9, 5, 2])))


def pair_moments(log_odds):
    """The mean and sd of the pair's cells, by quadrature, given each row's prior on the log-odds."""
    problem = pair_problem()
    axis = np.linspace(-5, 5, 81)
    odds = np.stack(np.meshgrid(*[log_odds.std() * np.sinh(axis) / 2] * 3), axis=-1).reshape(-1, 3)
    theta = special.expit(np.stack([odds, -odds], axis=-1)).reshape(-1, 6)
    log_prior = (log_odds.logpdf(odds) + np.log1p((2 * odds / log_odds.std()) ** 2) / 2).sum(axis=1)
    with np.errstate(divide="ignore"):
        weights = special.softmax(log_prior + oracles.log_likelihood(problem.network, problem.cases, theta))
    mean = weights @ theta
    return mean, np.sqrt(weights @ (theta - mean) ** 2)


def assert_moments(draws, mean, sd):
    """Means and variances agree within 5 standard errors: with 32 batches, chance fails 1 in 46,000."""
    for values, expected in ((draws, mean), ((draws - mean) ** 2, np.square(sd))):
        np.testing.assert_array_less(abs(values.mean(axis=(0, 1)) - expected), 5 * mean_error(values) + 1e-12)
