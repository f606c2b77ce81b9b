import numba
import numpy as np
import pytest
from scipy import special, stats

from robustbn.circuit import variates

N = 200_000
LEVEL = 1e-4


@numba.njit
def repeat(variate, stream, *parameters):
    return np.array([variate(stream, *parameters) for _ in range(N)])


def draw(variate, *parameters):
    return repeat(variate, variates.new_stream(1), *parameters)


def test_the_bits_are_those_of_numpy():
    np.testing.assert_array_equal(draw(variates.bits), np.random.SFC64(1).random_raw(N))


def test_normal_has_the_right_body_and_tails():
    x = draw(variates.normal)
    assert stats.kstest(x, "norm").pvalue > LEVEL
    for edge in (3.0, 3.7):
        assert stats.binomtest(int((abs(x) > edge).sum()), N, 2 * stats.norm.sf(edge)).pvalue > LEVEL


@pytest.mark.parametrize("shape", [1e-4, 0.4, 1.0, 2.5, 1e6])
def test_log_gamma(shape):
    def cdf(x):
        # Far below 1 the gamma's distribution function is x^a / Γ(a + 1), which needs no exp(x).
        tiny = np.exp(shape * np.minimum(x, -50) - special.gammaln(shape + 1))
        return np.where(x < -50, tiny, special.gammainc(shape, np.exp(x)))

    assert stats.kstest(draw(variates.log_gamma, shape), cdf).pvalue > LEVEL


@pytest.mark.parametrize(
    ("n", "p"),
    [(5, 0.5), (30, 0.01), (39, 0.5), (41, 0.5), (500, 0.97), (500, 0.3), (10**7, 1e-6), (10**7, 0.6)],
)
def test_binomial(n, p):
    k = draw(variates.binomial, n, 3 * p, 3 * (1 - p))
    spread = stats.binom.cdf(k - 1, n, p) + np.random.default_rng(1).random(N) * stats.binom.pmf(k, n, p)
    assert stats.kstest(spread, "uniform").pvalue > LEVEL


def test_binomial_never_takes_an_impossible_side():
    assert not draw(variates.binomial, 1000, 0.0, 1e-300).any()
    assert (draw(variates.binomial, 1000, 1e-300, 0.0) == 1000).all()
