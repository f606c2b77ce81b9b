import numpy as np
import pytest
from scipy.special import rel_entr

from robustbn.arcs.settings import Aims
from robustbn.arcs.simplify import find_arc, simplify, weakest_first
from robustbn.errors import InputError
from robustbn.limits import DEFAULT_LIMITS
from robustbn.network.graph import Network
from robustbn.network.query import parse_query
from tests import oracles
from tests.arcs import rebuilding as slow


def without(network, arcs, name="marginal", aims=None):
    return simplify(network, dict.fromkeys(arcs, name), aims or Aims(), DEFAULT_LIMITS)


@pytest.mark.parametrize("seed", range(8))
def test_several_removals_keep_each_family_as_it_was_and_add_their_kls(seed):
    rng = np.random.default_rng(seed)
    network = oracles.random_network(rng, nodes=5, density=0.9)
    arcs = [network.arcs[position] for position in rng.permutation(len(network.arcs))[:4]]
    simpler, kl = without(network, arcs)
    assert set(simpler.arcs) == set(network.arcs) - set(arcs)
    for node in network.nodes:
        joint = slow.joint_table(network, [*simpler.parents[node], node])
        assert simpler.tables[node] == pytest.approx(joint / joint.sum(axis=-1, keepdims=True))
    joints = [slow.joint_table(each, network.nodes) for each in (network, simpler)]
    assert kl == pytest.approx(rel_entr(*joints).sum() / np.log(2))


def test_a_restoring_setting_allows_for_the_other_removals():
    network = slow.renooij()
    query = parse_query("C=c1 | D=d1", network)
    settings = {("A", "C"): "restore", ("C", "D"): "marginal"}
    simpler = simplify(network, settings, Aims([query]), DEFAULT_LIMITS).network
    assert slow.value(simpler, query) == pytest.approx(0.22 / 0.38)


@pytest.mark.parametrize("seed", range(4))
def test_each_step_of_the_path_costs_least(seed):
    network = oracles.random_network(np.random.default_rng(seed), nodes=4, density=0.9)
    order = weakest_first(network, (), DEFAULT_LIMITS)
    assert sorted(order) == sorted(network.arcs)
    for step, arc in enumerate(order):
        costs = {other: without(network, [*order[:step], other]).kl for other in order[step:]}
        assert arc == min(costs, key=costs.get)


@pytest.mark.parametrize("text", ["A->B", " a -> b ", "A→B", '"A"->"B"'])
def test_an_arc_as_typed(text):
    assert find_arc(slow.renooij(), text) == ("A", "B")


def test_a_name_that_holds_an_arrow():
    network = Network({"x->y": ("0", "1"), "z": ("0", "1")}, {"z": ("x->y",)})
    assert find_arc(network, '"x->y"->z') == ("x->y", "z")


@pytest.mark.parametrize(
    ("text", "message"),
    [("B->A", "other way"), ("A->D", "parents of D are B, C"), ("A->E", "Unknown node"), ("A-", "in quotes")],
)
def test_an_arc_that_does_not_exist(text, message):
    with pytest.raises(InputError, match=message):
        find_arc(slow.renooij(), text)
