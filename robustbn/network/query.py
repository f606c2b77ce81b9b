"""Queries: the probability of an event given evidence, or a contrast of two."""

import re
from dataclasses import dataclass
from typing import Literal

from robustbn.errors import InputError
from robustbn.network.graph import Network
from robustbn.network.names import read_assignments, split

Event = tuple[tuple[str, int], ...]
"""Nodes with the positions of their states. An event that gives one node two states is impossible."""

Kind = Literal["probability", "difference", "ratio", "odds ratio"]

_TERM = r'(P|Pr|odds)\s*\(((?:"[^"]*"|[^"()]|\([^"()]*\))*)\)'
_CALL = re.compile(rf"\s*{_TERM}\s*(?:([-−–/])\s*{_TERM}\s*)?", re.IGNORECASE)
_CONTRASTS: dict[tuple[str, bool, str], Kind] = {
    ("p", False, "p"): "difference",
    ("p", True, "p"): "ratio",
    ("o", True, "o"): "odds ratio",
}
_FORMS = "Write 'Y=y | X=a', 'P(..) - P(..)', 'P(..) / P(..)' or 'odds(..) / odds(..)'."


@dataclass(frozen=True)
class Conditional:
    """P(target | evidence)."""

    target: Event
    evidence: Event = ()

    @property
    def joint(self) -> Event:
        return (*self.target, *self.evidence)


@dataclass(frozen=True)
class Query:
    """A query as typed, with its one term, or the two that it contrasts."""

    text: str
    kind: Kind
    terms: tuple[Conditional, ...]

    @property
    def is_ratio(self) -> bool:
        """Whether means, shifts and ranges are taken on the log scale."""
        return self.kind in ("ratio", "odds ratio")

    @property
    def null(self) -> float | None:
        """The value at which a contrast shows no effect."""
        return None if self.kind == "probability" else float(self.is_ratio)

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(node for term in self.terms for node, _ in term.joint))


def parse_query(text: str, network: Network) -> Query:
    try:
        kind, terms = _split_contrast(text)
        return Query(text, kind, tuple(_parse_conditional(term, network) for term in terms))
    except InputError as error:
        raise InputError(f"In the query {text!r}: {error}") from None


def parse_event(text: str, network: Network) -> Event:
    """Read `A=a, B=b`."""
    named = [(network.find_node(node), state) for node, state in read_assignments(text)]
    return tuple(dict.fromkeys((node, network.find_state(node, state)) for node, state in named))


def is_consistent(event: Event) -> bool:
    return len(dict(event)) == len(set(event))


def _split_contrast(text: str) -> tuple[Kind, list[str]]:
    call = _CALL.fullmatch(text)
    if call is None:
        if re.match(r"\s*(P|Pr|odds)\s*\(", text, re.IGNORECASE):
            raise InputError(_FORMS)
        return "probability", [text]
    first_name, first, operator, second_name, second = call.groups()
    if operator is None and first_name.lower() != "odds":
        return "probability", [first]
    kind = operator and _CONTRASTS.get((first_name[0].lower(), operator == "/", second_name[0].lower()))
    if not kind:
        raise InputError(_FORMS)
    return kind, [first, second]


def _parse_conditional(text: str, network: Network) -> Conditional:
    parts = split(text, "|")
    if len(parts) > 2 or not all(part.strip() for part in parts):
        raise InputError(_FORMS)
    events = [parse_event(part, network) for part in parts]
    for role, event in zip(("event", "evidence"), events, strict=False):
        if not is_consistent(event):
            raise InputError(f"The {role} is impossible: it gives one node two states.")
    return Conditional(*events)
