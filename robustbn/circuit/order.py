"""The order in which missing nodes are summed out."""

import heapq
import itertools
import math

import numpy as np

from robustbn.arrays import Ints, Mask
from robustbn.network.graph import Network

# Counting the fill of a hub takes quadratic time, and a hub goes last in any case.
_HUB = 48


def elimination_order(network: Network, families: Mask, summed: Mask) -> Ints:
    """The `summed` nodes by greedy min-fill, on the moral graph of the `families` in use."""
    neighbours: dict[int, set[int]] = {int(node): set() for node in np.flatnonzero(summed)}
    for name in itertools.compress(network.nodes, families):
        members = {network.index[member] for member in (*network.parents[name], name)} & neighbours.keys()
        for member in members:
            neighbours[member] |= members - {member}
    size = network.layout.n_states.tolist()

    def cost(node: int) -> tuple[float, float, int]:
        around = neighbours[node]
        if len(around) > _HUB:
            return math.inf, len(around), node
        pairs = itertools.combinations(around, 2)
        fill = sum(size[a] * size[b] for a, b in pairs if b not in neighbours[a])
        return fill, math.prod(size[a] for a in around), node

    costs = {node: cost(node) for node in neighbours}
    heap = sorted(costs.values())
    order = []
    while heap:
        entry = heapq.heappop(heap)
        node = entry[-1]
        if costs.get(node) != entry:
            continue
        order.append(node)
        del costs[node]
        around = neighbours.pop(node)
        changed = set(around)
        for other in around:
            neighbours[other].remove(node)
            added = around - neighbours[other] - {other}
            neighbours[other] |= added
            if added:
                changed |= neighbours[other]
        for other in changed - {node}:
            costs[other] = cost(other)
            heapq.heappush(heap, costs[other])
    return np.array(order, np.int64)
