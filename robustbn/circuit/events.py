"""Exact probabilities of events, and their derivatives, on many draws at once."""

from collections.abc import Collection, Sequence

import numpy as np

from robustbn.arrays import Floats
from robustbn.circuit import passes
from robustbn.circuit.compile import compile_circuit
from robustbn.circuit.likelihood import case_log_likelihoods
from robustbn.data.cases import MISSING
from robustbn.limits import DEFAULT_LIMITS, Limits
from robustbn.network.graph import Network
from robustbn.network.query import Event, is_consistent


class EventCircuit:
    """One circuit for several events. Nothing is folded into counts.

    A barren node is left out, and its cells' derivatives are 0, unless it or a descendant is in `keep`.
    With `keep=network.nodes` the derivatives are those of the full network polynomial.
    """

    def __init__(
        self,
        network: Network,
        events: Sequence[Event],
        keep: Collection[str] = (),
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        codes = np.full((len(events), len(network.nodes)), MISSING, np.int16)
        for case, event in zip(codes, events, strict=True):
            for node, state in event:
                case[network.index[node]] = state
        self._impossible = np.array([not is_consistent(event) for event in events], dtype=bool)
        self._longest_product = 2 * len(network.nodes)
        self.circuit = compile_circuit(network, codes, per_case=True, keep=keep, limits=limits)

    def log_probabilities(self, log_theta: Floats) -> Floats:
        """(..., cells) to (..., events). Safe from underflow."""
        values = case_log_likelihoods(self.circuit, log_theta)
        values[..., self._impossible] = -np.inf
        return values

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """(..., cells) to P(event), of (..., events), and ∂P(event)/∂θ, of (..., events, cells)."""
        draws = np.require(theta, float, ["C", "W"]).reshape(-1, self.circuit.n_cells)
        values = np.empty((len(draws), len(self._impossible)))
        slopes = np.empty((*values.shape, self.circuit.n_cells))
        work, before = passes.workspace(self.circuit), np.empty(self._longest_product)
        passes.case_derivatives(self.circuit, draws, work, before, values, slopes)
        values[:, self._impossible] = slopes[:, self._impossible] = 0.0
        lead = theta.shape[:-1]
        return values.reshape(lead + values.shape[1:]), slopes.reshape(lead + slopes.shape[1:])
