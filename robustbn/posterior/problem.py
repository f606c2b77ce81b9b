"""A network with its cases and their circuit: everything about a fit but the prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustbn.arrays import Ints
from robustbn.circuit.compile import Circuit, compile_circuit
from robustbn.circuit.likelihood import case_log_likelihoods, log_likelihood
from robustbn.data.cases import Cases
from robustbn.errors import InputError, listing
from robustbn.limits import DEFAULT_LIMITS, Limits
from robustbn.network.graph import Network
from robustbn.priors.space import Space


@dataclass(frozen=True, eq=False)
class Problem:
    network: Network
    cases: Cases
    limits: Limits = DEFAULT_LIMITS

    @cached_property
    def circuit(self) -> Circuit:
        return compile_circuit(self.network, self.cases.codes, self.cases.counts, limits=self.limits)

    @cached_property
    def family_counts(self) -> Ints:
        """The method's n_j, and the `count` of parameters.csv."""
        return self.cases.family_counts(self.network)

    def case_circuit(self) -> Circuit:
        """A circuit with a root for each distinct case."""
        return compile_circuit(self.network, self.cases.codes, per_case=True, limits=self.limits)

    def check_possible(self, space: Space) -> None:
        """Refuse cases that the fixed zeros rule out."""
        if not (space.fixed == 0).any() or np.isfinite(log_likelihood(self.circuit, space.centre)[0]):
            return
        impossible = np.isinf(case_log_likelihoods(self.case_circuit(), space.centre))
        lines = listing(map(str, np.sort(self.cases.lines[impossible])), 5)
        seen = np.flatnonzero((space.fixed == 0) & (self.family_counts > 0))
        example = f" For one, {space.layout.cell_names[seen[0]]} is fixed at 0." if len(seen) else ""
        raise InputError(
            f"The fixed zeros of the network make {self.cases.counts[impossible].sum():,} of the cases "
            f"impossible (line {lines}).{example} Mend the data, or fit without fixing those cells."
        )
