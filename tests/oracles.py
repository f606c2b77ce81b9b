"""Slow, plain answers by enumeration, for the fast code to be tested against."""

import itertools

import numpy as np
from scipy.special import gammaln, softmax

from robustbn.data.cases import MISSING, Cases
from robustbn.network.graph import Network


def random_network(rng, nodes=4, max_states=3, density=0.5, zeros=0.0):
    """A network with random tables, whose nodes are not declared in topological order."""
    names = [f"X{i}" for i in range(nodes)]
    states = {n: tuple(f"s{k}" for k in range(rng.integers(2, max_states + 1))) for n in names}
    order = [str(name) for name in rng.permutation(names)]
    parents = {n: tuple(p for p in order[:i] if rng.random() < density) for i, n in enumerate(order)}
    tables = {}
    for node in names:
        table = rng.dirichlet(np.ones(len(states[node])), [len(states[p]) for p in parents[node]])
        table[(rng.random(table.shape) < zeros) & (table < table.max(axis=-1, keepdims=True))] = 0
        tables[node] = table / table.sum(axis=-1, keepdims=True)
    return Network(states, parents, tables)


def all_states(network):
    """Every joint state, and the cells whose product is its probability: two (states, nodes) arrays."""
    states = np.array(list(itertools.product(*(range(len(s)) for s in network.states.values()))))
    cells, offset = [], 0
    for node in network.nodes:
        family = [network.index[member] for member in (*network.parents[node], node)]
        cells.append(offset + np.ravel_multi_index(states[:, family].T, network.shape(node)))
        offset += np.prod(network.shape(node))
    return states, np.transpose(cells)


def random_cases(rng, network, n, missing):
    states, cells = all_states(network)
    codes = states[rng.choice(len(states), n, p=network.theta[cells].prod(axis=1))]
    return Cases.merge(network.nodes, np.where(rng.random(codes.shape) < missing, MISSING, codes))


def agrees(states, case):
    return ((states == case) | (case == MISSING)).all(axis=1)


def probability(network, event, theta=None):
    """P(event), where the event is (node, state position) pairs. `theta` may hold many draws."""
    states, cells = all_states(network)
    holds = np.ones(len(states), bool)
    for node, state in event:
        holds &= states[:, network.index[node]] == state
    return (network.theta if theta is None else theta)[..., cells[holds]].prod(axis=-1).sum(axis=-1)


def log_likelihood(network, cases, theta):
    states, cells = all_states(network)
    joint = theta[..., cells].prod(axis=-1)
    each = [np.log(joint[..., agrees(states, case)].sum(axis=-1)) for case in cases.codes]
    return np.tensordot(cases.counts, each, 1)


def completions(network, cases):
    """The distinct completed counts, as (completions, cells), and the number of ways to reach each."""
    states, cells = all_states(network)
    counts = np.zeros((len(states), network.n_cells), int)
    np.put_along_axis(counts, cells, 1, axis=1)
    totals, ways = np.zeros((1, network.n_cells), int), np.ones(1)
    for case in np.repeat(cases.codes, cases.counts, axis=0):
        options = counts[agrees(states, case)]
        grown = (totals[:, None] + options).reshape(-1, network.n_cells)
        totals, group = np.unique(grown, axis=0, return_inverse=True)
        ways = np.bincount(group.ravel(), np.repeat(ways, len(options)))
    return totals, ways


def dirichlet_mixture(network, cases, alpha):
    """The exact posterior under a Dirichlet prior: each component's pseudo-counts, and its weight."""
    totals, ways = completions(network, cases)
    shapes = totals + alpha
    log_beta = gammaln(shapes).sum(axis=1) - gammaln(network.layout.row_sums(shapes)).sum(axis=1)
    return shapes, softmax(np.log(ways) + log_beta)


def dirichlet_moments(network, cases, alpha):
    """The exact posterior mean and sd of every cell."""
    shapes, weights = dirichlet_mixture(network, cases, alpha)
    sums = network.layout.row_sums(shapes)[:, network.layout.cell_row]
    mean = weights @ (shapes / sums)
    return mean, np.sqrt(weights @ (shapes * (shapes + 1) / (sums * (sums + 1))) - mean**2)
