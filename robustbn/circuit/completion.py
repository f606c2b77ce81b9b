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
    """After `forward`, put the completed counts in the first slots of `count`, laid out as `weight`."""
    for slot in range(len(count)):
        count[slot] = circuit.weight[slot]
    for group in range(len(circuit.groups) - 2, -1, -1):
        terms = circuit.groups[group, 3]
        # Constant shapes let the compiler unroll the loop over terms.
        if terms == 2:
            _complete_group(circuit, work, stream, count, group, np.uint64(2))
        elif terms == 3:
            _complete_group(circuit, work, stream, count, group, np.uint64(3))
        elif terms == 4:
            _complete_group(circuit, work, stream, count, group, np.uint64(4))
        else:
            _complete_group(circuit, work, stream, count, group, terms)


@tiny
def _complete_group(
    circuit: Circuit, work: Work, stream: Stream, count: Ints, group: int, terms: np.uint64
) -> None:
    start, first_term, first_factor, _, width = circuit.groups[group]
    # Listing the sums that cases reached takes no branch, where skipping the others would mispredict.
    listed = np.uint64(0)
    for slot in range(start, circuit.groups[group + 1, 0]):
        work.reached[listed] = slot
        listed += np.uint64(count[slot] > 0)
    for position in range(listed):
        slot = work.reached[position]
        cases, offset = count[slot], (slot - start) * terms
        first, factor = first_term + offset, first_factor + offset * width
        if cases > _FEW:
            _split(circuit, work, stream, count, cases, first, factor, terms, width)
            continue
        for _ in range(cases):
            target, passed, chosen = uniform(stream) * work.value[slot], 0.0, np.uint64(0)
            for term in range(terms - ONE):
                passed += work.term[first + term]
                chosen += np.uint64(target >= passed)
            _credit(circuit, count, factor + chosen * width, width, 1)


@inner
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
