"""The top-down pass: an exact draw of the completed counts, given θ."""

import numpy as np

from robustbn.arrays import Ints
from robustbn.circuit.compile import Circuit
from robustbn.circuit.passes import ONE, Work
from robustbn.circuit.variates import Stream, binomial, uniform
from robustbn.compiled import inner, tiny

# Up to this many cases at a sum are placed one by one; more are split by binomials.
_FEW = 4


@inner
def draw_completion(circuit: Circuit, work: Work, stream: Stream, count: Ints) -> None:
    """After `forward`, put the completed counts in the first slots of `count`, which is as long as `weight`."""
    for slot in range(len(count)):
        count[slot] = circuit.weight[slot]
    for group in range(len(circuit.groups) - 2, -1, -1):
        _, first, factor, terms, width = circuit.groups[group]
        for slot in range(circuit.groups[group, 0], circuit.groups[group + 1, 0]):
            cases = count[slot]
            if cases > _FEW:
                _split(circuit, work, stream, count, cases, first, factor, terms, width)
            else:
                for _ in range(cases):
                    target, reached, chosen = uniform(stream) * work.value[slot], 0.0, np.uint64(0)
                    for term in range(first, first + terms - ONE):
                        reached += work.term[term]
                        chosen += np.uint64(target >= reached)
                    _credit(circuit, count, factor + chosen * width, width, 1)
            first += terms
            factor += terms * width


@tiny
def _split(
    circuit: Circuit,
    work: Work,
    stream: Stream,
    count: Ints,
    cases: int,
    first: np.uint64,
    factor: np.uint64,
    terms: np.uint64,
    width: np.uint64,
) -> None:
    for term in range(terms):
        # Summed afresh: subtracting from the total could leave a case on an impossible term.
        rest = 0.0
        for later in range(first + term + ONE, first + terms):
            rest += work.term[later]
        taken = binomial(stream, cases, work.term[first + term], rest) if rest > 0 else cases
        if taken:
            _credit(circuit, count, factor + term * width, width, taken)
            cases -= taken
            if cases == 0:
                return


@tiny
def _credit(circuit: Circuit, count: Ints, start: np.uint64, width: np.uint64, cases: int) -> None:
    for position in range(start, start + width):
        count[circuit.factors[position]] += cases
