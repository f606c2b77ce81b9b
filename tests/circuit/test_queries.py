import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustbn.circuit.events import EventCircuit
from robustbn.circuit.likelihood import log_of
from robustbn.circuit.queries import QueryCircuit
from robustbn.errors import InputError
from robustbn.network.graph import Network
from robustbn.network.query import parse_query
from tests import oracles

FIRST, SECOND = "X0=s0, X1=s1 | X2=s0", "X0=s1 | X3=s1, X2=s1"
FORMS = {
    FIRST: lambda p, q: p,
    f"P({FIRST}) - P({SECOND})": lambda p, q: p - q,
    f"P({FIRST}) / P({SECOND})": lambda p, q: np.log(p / q),
    f"odds({FIRST}) / odds({SECOND})": lambda p, q: np.log(p / (1 - p) / (q / (1 - q))),
}


@given(st.integers(0, 2**32), st.sampled_from(list(FORMS)))
def test_values_and_gradients_equal_enumeration(seed, text):
    rng = np.random.default_rng(seed)
    network = oracles.random_network(rng, 6)

    def enumerated(theta):
        def p(*event):
            return oracles.probability(network, event, theta)

        first = p(("X0", 0), ("X1", 1), ("X2", 0)) / p(("X2", 0))
        return FORMS[text](first, p(("X0", 1), ("X3", 1), ("X2", 1)) / p(("X3", 1), ("X2", 1)))

    circuit, theta = QueryCircuit(network, parse_query(text, network)), network.theta
    value, gradient = circuit.gradients(theta)
    assert circuit.values(np.log(theta)) == pytest.approx(enumerated(theta), abs=1e-10)
    assert value == pytest.approx(enumerated(theta), abs=1e-10)

    # A complex step along the simplex gives the derivative to full precision.
    step = rng.normal(size=len(theta))
    step -= network.layout.row_sums(step)[network.layout.cell_row] * theta
    assert gradient @ step == pytest.approx(
        enumerated(theta + 1e-30j * step).imag / 1e-30, rel=1e-7, abs=1e-9
    )


@given(st.integers(0, 2**32))
def test_derivatives_are_those_of_the_full_polynomial_even_at_zeros(seed):
    network = oracles.random_network(np.random.default_rng(seed), 5, zeros=0.4)
    events = [(), (("X0", 1),), (("X1", 0), ("X4", 1)), (("X2", 0), ("X2", 1))]
    values, slopes = EventCircuit(network, events, keep=network.nodes).derivatives(network.theta)
    for event, value, slope in zip(events, values, slopes, strict=True):
        assert value == pytest.approx(oracles.probability(network, event), abs=1e-12)
        raised = oracles.probability(network, event, network.theta + np.eye(network.n_cells))
        np.testing.assert_allclose(slope, raised - value, atol=1e-12)


CERTAIN = Network(
    dict.fromkeys("AB", ("a", "b")), {"B": ("A",)}, {"A": np.array([1.0, 0.0]), "B": np.full((2, 2), 0.5)}
)


@pytest.mark.parametrize(
    ("text", "cause"), [("B=a | A=b", "evidence is impossible"), ("P(A=b) / P(B=a)", "always 0")]
)
def test_an_undefined_query_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        QueryCircuit(CERTAIN, parse_query(text, CERTAIN)).check_defined(log_of(CERTAIN.theta))


def test_an_odds_ratio_keeps_a_remainder_below_rounding():
    log_theta = np.array([np.log(0.5), np.log(0.5), 0.0, -900.0, np.log(0.5), np.log(0.5)])
    query = parse_query("odds(B=a | A=a) / odds(B=a | A=b)", CERTAIN)
    assert QueryCircuit(CERTAIN, query).values(log_theta) == pytest.approx(900)
