import numpy as np
import pytest

from robustbn.arcs.cell import find_cell, one_way
from robustbn.arcs.removal import Removal
from robustbn.arcs.simplices import Simplices
from robustbn.errors import InputError
from robustbn.network.formats import read_network
from robustbn.network.query import parse_query
from tests.arcs import rebuilding as slow


@pytest.mark.parametrize("seed", range(40))
def test_the_function_is_inference_on_the_rebuilt_network(seed):
    rng, network, query = slow.random_problem(seed, targets=1 + seed % 2)
    for arc in network.arcs:
        function, (rows, states) = Removal(network, *arc).function(query), slow.new_shape(network, *arc)
        inside, corner = rng.dirichlet(np.ones(states), rows), np.eye(states)[rng.integers(states, size=rows)]
        for setting in (inside, corner):
            expected = slow.value(slow.rebuilt(network, *arc, setting), query)
            assert function(setting) == pytest.approx(expected, abs=1e-10, nan_ok=True)
        assert function(*inside[:, :-1].ravel()) == pytest.approx(function(inside))
        if states**rows <= 1024:
            corners = slow.value(network, query, slow.thetas(network, *arc, slow.vertices(rows, states)))
            assert function.range == pytest.approx((np.nanmin(corners), np.nanmax(corners)), abs=1e-10)


@pytest.mark.parametrize("form", ["{0}", "P({0}) - P({1})", "P({0}) / P({1})", "odds({0}) / odds({1})"])
def test_a_restoring_setting_restores_and_exists_whenever_the_range_allows(form):
    outcomes = set()
    for seed in range(40):
        rng, network, _ = slow.random_problem(seed, zeros=0.25 * (form == "{0}"))
        query = parse_query(form.format(*(slow.random_term(rng, network) for _ in "12")), network)
        for arc in network.arcs:
            function = Removal(network, *arc).function(query)
            outcomes.add(function.restoring is None)
            if function.restoring is not None:
                restored = slow.value(slow.rebuilt(network, *arc, function.restoring), query)
                assert restored == pytest.approx(function.original, rel=1e-9, abs=1e-12)
            elif function.range is not None:
                assert not function.range[0] <= function.original <= function.range[1]
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", range(10))
def test_the_formula_gives_the_function(seed):
    rng, network, query = slow.random_problem(seed)
    for arc in network.arcs:
        function, (rows, states) = Removal(network, *arc).function(query), slow.new_shape(network, *arc)
        free = rng.dirichlet(np.full(states, 5.0), rows)[:, :-1].ravel()
        value = eval(function.formula.replace(" x", " * x"), dict(zip(function.variables, free, strict=True)))
        assert value == pytest.approx(function(*free), abs=1e-4)


def test_a_light_row_behind_a_tie_still_counts():
    top, bottom = np.array([0.0, 0.3, 1e-20, 1e-20]), np.array([0.0, 0.6, 1e-20, 1e-20])
    assert Simplices(np.array([2]), np.array([2])).maximise(top, bottom)[0] == pytest.approx(1)


@pytest.mark.parametrize("seed", range(20))
def test_a_one_way_function_covaries_the_row_in_proportion(seed):
    rng, network, query = slow.random_problem(seed, zeros=0.4)
    for cell in rng.choice(network.n_cells, 5):
        theta, x = network.theta, rng.random()
        rest = (network.layout.cell_row == network.layout.cell_row[cell]) & (np.arange(len(theta)) != cell)
        theta[rest] = (1 - x) * (theta[rest] / theta[rest].sum() if theta[rest].any() else 1 / rest.sum())
        theta[cell] = x
        function = one_way(network, find_cell(network, network.layout.cell_names[cell]), query)
        assert function(x) == pytest.approx(slow.value(network, query, theta), abs=1e-10)


@pytest.mark.parametrize("values", [(1.2,), (0.2, 0.3), ([[0.5, 0.6]],), (np.nan,), ()])
def test_a_bad_setting_is_refused(values):
    network = slow.renooij()
    with pytest.raises(InputError):
        Removal(network, "A", "B").function(parse_query("D=d1", network))(*values)


@pytest.mark.parametrize(
    ("name", "target", "evidence"),
    [
        ("alarm", ("HYPOVOLEMIA", "TRUE"), {"CVP": "HIGH", "BP": "LOW"}),
        ("insurance", ("Accident", "Severe"), {"Age": "Adolescent", "PropCost": "Million"}),
    ],
)
def test_standard_networks_agree_with_pyagrum(shared, name, target, evidence):
    gum = pytest.importorskip("pyagrum")
    network, rng = read_network(shared / "networks" / f"{name}.bif"), np.random.default_rng(1)
    given = ", ".join(map("=".join, evidence.items()))
    query = parse_query(f"{'='.join(target)} | {given}", network)
    moved = 0
    for position in rng.choice(len(network.arcs), 15, replace=False):
        arc = network.arcs[position]
        rows, states = slow.new_shape(network, *arc)
        setting = rng.dirichlet(np.ones(states), rows)
        simpler, peer = slow.rebuilt(network, *arc, setting), gum.BayesNet()
        for node, labels in simpler.states.items():
            peer.add(gum.LabelizedVariable(node, node, list(labels)))
        for node, parents in simpler.parents.items():
            # pyAgrum's last parent varies slowest.
            for parent in reversed(parents):
                peer.addArc(parent, node)
            peer.cpt(node).fillWith(simpler.tables[node].ravel().tolist())
        expected = gum.getPosterior(peer, evs=evidence, target=target[0])[{target[0]: target[1]}]
        function = Removal(network, *arc).function(query)
        assert function(setting) == pytest.approx(expected, abs=1e-10)
        moved += abs(expected - function.original) > 1e-6
    assert moved >= 5
