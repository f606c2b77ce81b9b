import numpy as np
import pytest
from scipy import stats

from robustbn.data.cases import MISSING
from robustbn.data.inputs import load_network
from robustbn.data.simulate import Simulator, simulate_codes
from robustbn.errors import InputError, LimitError
from robustbn.network.graph import Network
from tests.oracles import probability, random_network

N = 100_000
ASIA = load_network("asia")


def values_and_gaps(mechanism, node, **options):
    """The same seed gives the same values with and without gaps, so the missing values are known."""
    values = simulate_codes(ASIA, N).codes
    codes = Simulator.of(ASIA, 0.3, mechanism, **options).draw(N).codes
    assert ((codes == values) | (codes == MISSING)).all()
    return dict(zip(ASIA.nodes, values.T, strict=True)), codes[:, ASIA.index[node]] == MISSING


def assert_odds_ratio(gap, cause, expected):
    table = np.histogram2d(~gap, cause, 2)[0]
    found = np.log(table[0, 0] * table[1, 1] / (table[0, 1] * table[1, 0]))
    assert found == pytest.approx(np.log(expected), abs=4 * np.sqrt((1 / table).sum()))


def test_cases_follow_the_joint_distribution():
    network = random_network(np.random.default_rng(3), nodes=4, zeros=0.2)
    codes = simulate_codes(network, N).codes
    states = np.array(np.meshgrid(*(range(len(s)) for s in network.states.values()))).reshape(4, -1).T
    expected = np.array([probability(network, tuple(zip(network.nodes, s, strict=True))) for s in states])
    seen = np.array([(codes == s).all(axis=1).sum() for s in states])
    assert (expected == 0).any() and not seen[expected == 0].any()
    assert stats.chisquare(seen[expected > 0], N * expected[expected > 0]).pvalue > 1e-3


def test_nodes_may_be_declared_before_their_parents():
    states = {"B": ("b1", "b2"), "A": ("a1", "a2")}
    network = Network(states, {"B": ("A",)}, {"A": np.array([0.5, 0.5]), "B": np.eye(2)})
    codes = simulate_codes(network, 200).codes
    assert (codes[:, 0] == codes[:, 1]).all() and codes.any()


def test_mcar_gaps_depend_on_nothing():
    values, gap = values_and_gaps("mcar", "bronc")
    assert_odds_ratio(gap, values["bronc"], 1)
    assert_odds_ratio(gap, values["smoke"], 1)


def test_mar_gaps_depend_on_the_observed_node_but_given_it_not_on_the_value():
    values, gap = values_and_gaps("mar", "bronc")
    assert not values_and_gaps("mar", "smoke")[1].any()
    assert_odds_ratio(gap, values["smoke"], 4)
    # They do go with the value, through its parent, until that is held fixed.
    assert stats.chi2_contingency(np.histogram2d(gap, values["bronc"], 2)[0]).pvalue < 1e-9
    for state in (0, 1):
        given = values["smoke"] == state
        assert_odds_ratio(gap[given], values["bronc"][given], 1)


@pytest.mark.parametrize("strength", [4, 0.5])
def test_mnar_gaps_depend_on_the_value_even_given_other_nodes(strength):
    values, gap = values_and_gaps("mnar", "bronc", strength=strength)
    for state in (0, 1):
        given = values["smoke"] == state
        assert_odds_ratio(gap[given], values["bronc"][given], strength)


def test_the_user_chooses_what_mar_gaps_depend_on():
    values, gap = values_and_gaps("mar", "smoke", observed=["DYSP"], strength=9)
    assert_odds_ratio(gap, values["dysp"], 9)


@pytest.mark.parametrize("mechanism", ["mcar", "mar", "mnar"])
@pytest.mark.parametrize("hidden", [(), ("smoke",)])
def test_the_share_is_hit_in_expectation(mechanism, hidden):
    simulator = Simulator.of(ASIA, 0.35, mechanism, hidden=hidden)
    first = {rule.cause: probability(ASIA, ((rule.cause, 0),)) for rule in simulator.rules}
    gaps = sum(first[r.cause] * r.first + (1 - first[r.cause]) * r.rest for r in simulator.rules)
    assert gaps / len(simulator.columns) == pytest.approx(0.35, abs=2e-4)
    drawn = simulator.draw(N)
    shares = drawn.to_frame().isna().mean(axis=1)
    assert drawn.share == pytest.approx(shares.mean())
    assert drawn.share == pytest.approx(0.35, abs=2e-4 + 4 * shares.sem())
    assert len(drawn.columns) == 8 - len(hidden)


def gappy_network():
    states = {"X": ("a", "b"), "missing(X)": ("yes", "no")}
    tables = {"X": np.array([0.5, 0.5]), "missing(X)": np.array([[0.6, 0.4], [0.0, 1.0]])}
    return Network(states, {"missing(X)": ("X",)}, tables)


def test_a_network_may_make_its_own_gaps():
    drawn = simulate_codes(gappy_network(), N)
    assert ((drawn.codes[:, 0] == MISSING) == (drawn.codes[:, 1] == 0)).all()
    counts = drawn.to_frame()["X"].value_counts(dropna=False)
    assert drawn.columns == ("X",)
    assert (
        stats.chisquare([counts["a"], counts["b"], counts[np.nan]], [0.2 * N, 0.5 * N, 0.3 * N]).pvalue > 1e-3
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": 20}, "write 0.2"),
        ({"missing": float("nan")}, "share of the cells"),
        ({"missing": 0.9, "mechanism": "mar"}, "below 0.875"),
        ({"mechanism": "nmar"}, "Did you mean"),
        ({"strength": 0}, "odds ratio"),
        ({"hidden": ["smok"]}, "Did you mean 'smoke'"),
        ({"hidden": ASIA.nodes}, "Every node is hidden"),
        ({"n": 0}, "at least 1"),
        ({"seed": -1}, "seed"),
        ({"network": gappy_network(), "missing": 0.1}, "makes its own gaps"),
        ({"network": gappy_network(), "hidden": ["missing(X)"]}, "cannot be hidden"),
        ({"network": Network({"A": ("a", "b")}, {})}, "probability tables"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        simulate_codes(**{"network": ASIA, "n": 10, **options})


def test_too_many_cells_are_refused_at_once():
    with pytest.raises(LimitError):
        simulate_codes(ASIA, 10**12)
