"""Cases drawn from a network's tables, with gaps made by a stated mechanism."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from robustbn.arrays import Floats, Ints
from robustbn.data.cases import MISSING, codes_to_frame
from robustbn.errors import InputError, LimitError, listing, suggestion
from robustbn.network.gaps import gap_nodes
from robustbn.network.graph import Network

MECHANISMS = ("mcar", "mar", "mnar")
MOST_CELLS = 500_000_000
# Enough to put the expected share of gaps within about 0.0002 of its target.
_PILOT_CASES = 2**16


@dataclass(frozen=True)
class GapRule:
    """`node` is missing with probability `first` where `cause` is in its first state, else with `rest`."""

    node: str
    cause: str
    first: float
    rest: float


@dataclass(frozen=True, eq=False)
class Simulated:
    """`codes` has a column for each node of `network`, holding a state's position or `MISSING`."""

    network: Network
    codes: Ints
    columns: tuple[str, ...]
    """The nodes that a data file would hold: neither hidden nor `missing(X)`."""

    @property
    def share(self) -> float:
        """The share of those columns' cells that are missing."""
        gaps = sum(np.count_nonzero(self.codes[:, self.network.index[n]] == MISSING) for n in self.columns)
        return float(gaps / (len(self.codes) * len(self.columns)))

    def to_frame(self) -> pd.DataFrame:
        return codes_to_frame(self.network, self.codes)[list(self.columns)]


@dataclass(frozen=True, eq=False)
class Simulator:
    """A network with its mechanism worked out, ready to draw many data sets."""

    network: Network
    rules: tuple[GapRule, ...]
    hidden: tuple[str, ...]
    columns: tuple[str, ...]

    @classmethod
    def of(
        cls,
        network: Network,
        missing: float = 0.0,
        mechanism: str = "mcar",
        strength: float = 4.0,
        hidden: Sequence[str] = (),
        observed: Sequence[str] = (),
    ) -> "Simulator":
        """`observed` nodes never have gaps, and under `mar` they are what the others' gaps depend on."""
        _ = network.theta
        _check_mechanism(missing, mechanism, strength)
        hidden = tuple(dict.fromkeys(network.find_node(name) for name in hidden))
        observed = tuple(dict.fromkeys(network.find_node(name) for name in observed))
        modelled = gap_nodes(network)
        columns = tuple(node for node in network.nodes if node not in hidden and node not in modelled)
        if not columns:
            raise InputError("Every node is hidden, so the cases would be empty.")
        for gap, subject in modelled.items():
            if {gap, subject} & {*hidden, *observed}:
                raise InputError(f"The gaps of {subject} come from {gap}: it cannot be hidden or kept whole.")
        if both := set(hidden) & set(observed):
            raise InputError(f"A node cannot be both hidden and always observed: {listing(sorted(both))}.")
        if modelled and missing:
            raise InputError(f"The network makes its own gaps ({listing(modelled)}), so missing must be 0.")
        rules = _rules(network, columns, observed, missing, mechanism, strength) if missing else ()
        return cls(network, rules, hidden, columns)

    @property
    def causes(self) -> dict[str, str]:
        """The node on which each column's gaps depend, unless they depend on none."""
        by_rule = {rule.node: rule.cause for rule in self.rules if rule.first != rule.rest}
        return by_rule | {subject: gap for gap, subject in gap_nodes(self.network).items()}

    def draw(self, n: int, seed: int = 1) -> Simulated:
        """The same seed gives the same values under every mechanism: only the gaps differ."""
        network = self.network
        check_cases(network, n)
        if seed < 0:
            raise InputError(f"The seed must be 0 or more, not {seed}.")
        for_values, for_gaps = np.random.default_rng(seed).spawn(2)
        values = np.empty((len(network.nodes), n), np.int16)
        for node in network.order:
            values[network.index[node]] = _draw_node(network, node, values, for_values.random(n))
        codes = values.copy()
        for rule in self.rules:
            chance = np.where(values[network.index[rule.cause]] == 0, rule.first, rule.rest)
            codes[network.index[rule.node], for_gaps.random(n) < chance] = MISSING
        for gap, subject in gap_nodes(network).items():
            lost = values[network.index[gap]] == network.find_state(gap, "yes")
            codes[network.index[subject], lost] = MISSING
        codes[[network.index[node] for node in self.hidden]] = MISSING
        return Simulated(network, codes.T, self.columns)


def simulate_codes(
    network: Network,
    n: int,
    missing: float = 0.0,
    mechanism: str = "mcar",
    strength: float = 4.0,
    hidden: Sequence[str] = (),
    seed: int = 1,
) -> Simulated:
    """Draw one data set."""
    return Simulator.of(network, missing, mechanism, strength, hidden).draw(n, seed)


def check_cases(network: Network, n: int) -> None:
    if n < 1:
        raise InputError(f"The number of cases must be at least 1, not {n}.")
    if n * len(network.nodes) > MOST_CELLS:
        raise LimitError(
            f"{n:,} cases of {len(network.nodes):,} nodes are past the limit of {MOST_CELLS:,} cells."
        )


def _check_mechanism(missing: float, mechanism: str, strength: float) -> None:
    if not 0 <= missing < 1:
        hint = f" For {missing:g}%, write {missing / 100:g}." if 1 < missing < 100 else ""
        raise InputError(f"missing is a share of the cells, from 0 up to but not 1: not {missing:g}.{hint}")
    if mechanism not in MECHANISMS:
        hint = suggestion(mechanism, MECHANISMS)
        raise InputError(f"Unknown mechanism {mechanism!r}: choose from {listing(MECHANISMS)}.{hint}")
    if not 0 < strength < math.inf:
        raise InputError(f"strength is an odds ratio, so it must be positive and finite: not {strength:g}.")


def _rules(
    network: Network,
    columns: tuple[str, ...],
    observed: tuple[str, ...],
    missing: float,
    mechanism: str,
    strength: float,
) -> tuple[GapRule, ...]:
    first = {} if mechanism == "mcar" else _first_state_shares(network)
    if mechanism == "mar" and not observed:
        # The most even split makes the gaps depend most on the node. Rounding lets the first of equals win.
        observed = (min(columns, key=lambda node: round(abs(first[node] - 0.5), 2)),)
    gappy = [node for node in columns if node not in observed]
    if missing * len(columns) >= len(gappy):
        raise InputError(
            f"missing = {missing:g} is out of reach under {mechanism}: with {listing(observed)} always "
            f"observed, it must be below {len(gappy) / len(columns):.4g}."
        )
    rate = missing * len(columns) / len(gappy)
    if mechanism == "mcar":
        return tuple(GapRule(node, node, rate, rate) for node in gappy)
    causes = gappy if mechanism == "mnar" else [observed[turn % len(observed)] for turn in range(len(gappy))]
    return tuple(
        GapRule(node, cause, *_split_rate(rate, first[cause], strength))
        for node, cause in zip(gappy, causes, strict=True)
    )


def _split_rate(rate: float, share: float, odds_ratio: float) -> tuple[float, float]:
    """Two probabilities with this odds ratio, whose mean with weights `share` and 1 − `share` is `rate`."""
    from scipy.optimize import brentq
    from scipy.special import expit, logit

    centre, step = logit(rate), math.log(odds_ratio)
    rest = brentq(
        lambda x: share * expit(x + step) + (1 - share) * expit(x) - rate,
        centre - abs(step) - 1,
        centre + abs(step) + 1,
    )
    return float(expit(rest + step)), float(expit(rest))


def _first_state_shares(network: Network) -> dict[str, float]:
    """P(node is in its first state), from a fixed Latin hypercube sample, so that no network is too dense."""
    rng = np.random.default_rng(0)
    strata = (np.arange(_PILOT_CASES) + 0.5) / _PILOT_CASES
    values = np.empty((len(network.nodes), _PILOT_CASES), np.int16)
    shares = {}
    for node in network.order:
        values[network.index[node]] = _draw_node(network, node, values, rng.permutation(strata))
        shares[node] = float(network.tables[node][..., 0].ravel()[_rows(network, node, values)].mean())
    return shares


def _rows(network: Network, node: str, values: Ints) -> Ints:
    """The row of the node's table that each case falls in."""
    rows = np.zeros(values.shape[1], np.intp)
    for parent in network.parents[node]:
        rows *= len(network.states[parent])
        rows += values[network.index[parent]]
    return rows


def _draw_node(network: Network, node: str, values: Ints, uniform: Floats) -> Ints:
    running = network.tables[node].reshape(-1, len(network.states[node])).cumsum(axis=1)
    # Dividing by the total makes trailing edges exactly 1, so that a state of probability 0 is never drawn.
    edges = (running / running[:, -1:]).T[:-1]
    rows = _rows(network, node, values)
    states = np.zeros(len(uniform), np.int16)
    for edge in edges:
        states += uniform >= edge[rows]
    return states
