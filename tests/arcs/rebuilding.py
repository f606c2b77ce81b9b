"""Renooij's network, and answers about arc removal by rebuilding the network and enumerating."""

import itertools

import numpy as np

from robustbn.network.graph import Network
from robustbn.network.query import parse_query
from tests import oracles


def renooij():
    def binary(first):
        return np.stack([first, 1 - np.array(first)], axis=-1)

    return Network(
        {node: (f"{node.lower()}1", f"{node.lower()}2") for node in "ABCD"},
        {"B": ("A",), "C": ("A",), "D": ("B", "C")},
        {
            "A": binary(0.8),
            "B": binary([0.8, 0.4]),
            "C": binary([0.5, 1.0]),
            "D": binary([[0.1, 0.3], [0.9, 0.8]]),
        },
    )


def new_shape(network, parent, child):
    states = len(network.states[child])
    return network.tables[child].size // len(network.states[parent]) // states, states


def rebuilt(network, parent, child, setting):
    others = tuple(other for other in network.parents[child] if other != parent)
    table = np.reshape(setting, [len(network.states[node]) for node in (*others, child)])
    return Network(network.states, {**network.parents, child: others}, {**network.tables, child: table})


def thetas(network, parent, child, settings):
    """The cells of the original graph that mimic the removal, for each of many settings."""
    shape, axis = network.shape(child), network.parents[child].index(parent)
    tables = np.reshape(settings, (-1, *shape[:axis], 1, *shape[axis + 1 :]))
    theta = np.tile(network.theta, (len(tables), 1))
    theta[:, network.layout.cells(child)] = np.broadcast_to(tables, (len(tables), *shape)).reshape(
        len(tables), -1
    )
    return theta


def value(network, query, theta=None):
    with np.errstate(divide="ignore", invalid="ignore"):
        p = [
            oracles.probability(network, term.joint, theta)
            / oracles.probability(network, term.evidence, theta)
            for term in query.terms
        ]
        if query.kind == "probability":
            return p[0]
        if query.kind == "difference":
            return p[0] - p[1]
        return p[0] / p[1] if query.kind == "ratio" else p[0] / (1 - p[0]) / (p[1] / (1 - p[1]))


def vertices(rows, states):
    return np.eye(states)[list(itertools.product(range(states), repeat=rows))]


def joint_table(network, nodes, evidence=(), theta=None):
    """P(nodes, evidence), with an axis for each node after any axes of `theta`."""
    states, cells = oracles.all_states(network)
    joint = (network.theta if theta is None else theta)[..., cells].prod(axis=-1)
    for node, state in evidence:
        joint = joint * (states[:, network.index[node]] == state)
    shape = [len(network.states[node]) for node in nodes]
    cell = np.ravel_multi_index(states[:, [network.index[node] for node in nodes]].T, shape)
    return (joint @ np.eye(np.prod(shape))[cell]).reshape(*joint.shape[:-1], *shape)


def marginal(network, parent, child):
    others = [other for other in network.parents[child] if other != parent]
    joint = joint_table(network, [*others, child]).reshape(new_shape(network, parent, child))
    average = network.tables[child].mean(axis=network.parents[child].index(parent)).reshape(joint.shape)
    joint = np.where(joint.any(axis=1, keepdims=True), joint, average)
    return joint / joint.sum(axis=1, keepdims=True)


def random_term(rng, network, targets=1):
    """The text of a random term, whose evidence is possible."""
    states, cells = oracles.all_states(network)
    possible = states[rng.choice(len(states), p=network.theta[cells].prod(axis=1))]
    nodes = [str(node) for node in rng.permutation(network.nodes)]
    target = ", ".join(f"{node}={rng.choice(network.states[node])}" for node in nodes[:targets])
    seen = nodes[targets : targets + rng.integers(3)]
    evidence = ", ".join(f"{node}={network.states[node][possible[network.index[node]]]}" for node in seen)
    return f"{target} | {evidence}" if evidence else target


def random_problem(seed, zeros=0.25, targets=1):
    rng = np.random.default_rng(seed)
    network = oracles.random_network(rng, nodes=4, max_states=4, density=0.55, zeros=zeros)
    while not network.arcs:
        network = oracles.random_network(rng, nodes=4, max_states=4, density=0.55, zeros=zeros)
    return rng, network, parse_query(random_term(rng, network, targets), network)
