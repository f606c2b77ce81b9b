import numpy as np
import pytest
from scipy.special import rel_entr

from robustbn.arcs.removal import Removal
from tests.arcs import rebuilding as slow


def enumerated(network, arc, nodes, evidence, settings):
    before = slow.joint_table(network, nodes, evidence).ravel()
    after = slow.joint_table(network, nodes, evidence, slow.thetas(network, *arc, settings))
    after = after.reshape(len(settings), -1)
    return rel_entr(before / before.sum(), after / after.sum(axis=1, keepdims=True)).sum(axis=1) / np.log(2)


@pytest.mark.parametrize("seed", range(20))
def test_divergences_match_enumeration_and_no_setting_beats_the_minimiser(seed):
    rng, network, query = slow.random_problem(seed)
    for arc in network.arcs:
        removal, (rows, states) = Removal(network, *arc), slow.new_shape(network, *arc)
        nodes = [str(node) for node in rng.choice(network.nodes, 1 + seed % 2, replace=False)]
        for evidence in {(), query.terms[0].evidence}:
            joint, margin = removal.joint_divergence(evidence), removal.marginal_divergence(nodes, evidence)
            for divergence, over in ((joint, network.nodes), (margin, nodes)):
                best, far = divergence.minimiser, rng.dirichlet(np.full(states, 0.5), (300, rows))
                some = np.array([best, *far[:3]])
                expected = enumerated(network, arc, over, evidence, some)
                assert divergence(some) == pytest.approx(expected, abs=1e-10)
                # Steps of every length, in all rows and in single ones.
                steps = 10 ** rng.uniform(-5, 0, (300, 1, 1)) * (rng.random((300, rows, 1)) < 0.6)
                rivals = np.concatenate([far, best + steps * (far - best)])
                assert divergence(rivals).min() >= divergence.minimum - 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_settings_match_their_definitions(seed):
    _, network, query = slow.random_problem(seed, zeros=0.4)
    evidence = query.terms[0].evidence
    for parent, child in network.arcs:
        removal, marginal = Removal(network, parent, child), slow.marginal(network, parent, child)
        assert removal.parameters.default == pytest.approx(marginal)
        assert removal.joint_divergence().minimiser == pytest.approx(marginal, abs=1e-6)
        joint = slow.joint_table(network, [*removal.others, child], evidence).reshape(marginal.shape)
        joint = np.where(joint.any(axis=1, keepdims=True), joint, marginal)
        assert removal.conditional(evidence) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))
        weights = slow.joint_table(network, [parent], evidence)
        mixed = np.average(network.tables[child], network.parents[child].index(parent), weights)
        assert removal.ccd(evidence) == pytest.approx(mixed.reshape(marginal.shape))


def test_a_setting_that_rules_out_a_possible_state_is_infinitely_far():
    removal = Removal(slow.renooij(), "A", "B")
    assert removal.joint_divergence()(0.0) == np.inf
    assert removal.marginal_divergence(["A"], (("B", 0),))(0.0) == np.inf


def test_with_the_child_observed_the_optimal_setting_rules_nothing_out():
    network = slow.renooij()
    removal = Removal(network, "B", "D")
    best = removal.joint_divergence((("D", 0),)).minimiser
    assert best == pytest.approx(slow.marginal(network, "B", "D"))
