import pytest

from robustbn.errors import InputError
from robustbn.network.graph import Network
from robustbn.network.query import Conditional, parse_query

NETWORK = Network(
    {"Y": ("TRUE", "FALSE"), "CO2": ("<7.5", ">=7.5"), "missing(Y)": ("no", "a, b|c"), "N": ("1", "2")}, {}
)


@pytest.mark.parametrize(
    ("text", "target", "evidence"),
    [
        (" y = true ", [("Y", 0)], []),
        ("P(Y=FALSE, N=2.0 | CO2=>=7.5)", [("Y", 1), ("N", 1)], [("CO2", 1)]),
        ('"missing(Y)"="a, b|c" | CO2=">=7.5"', [("missing(Y)", 1)], [("CO2", 1)]),
        ("P(missing(Y)=no)", [("missing(Y)", 0)], []),
    ],
)
def test_events_as_people_type_them(text, target, evidence):
    assert parse_query(text, NETWORK).terms == (Conditional(tuple(target), tuple(evidence)),)


@pytest.mark.parametrize(
    ("form", "kind"),
    [("P({}) - P({})", "difference"), ("P({})/P({})", "ratio"), ("odds({}) / odds({})", "odds ratio")],
)
def test_contrasts(form, kind):
    query = parse_query(form.format("Y=TRUE | N=1", "Y=TRUE | N=2"), NETWORK)
    assert (query.kind, [term.evidence for term in query.terms]) == (kind, [(("N", 0),), (("N", 1),)])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("CO3=1", "Did you mean 'CO2'"),
        ("Y=maybe", "Its states are TRUE, FALSE"),
        ("Y", "Expected NODE=state"),
        ("", "Write 'Y=y"),
        ("Y=TRUE |", "Write 'Y=y"),
        ("P(Y=TRUE) + P(N=1)", "Write 'Y=y"),
        ("odds(Y=TRUE) - odds(N=1)", "Write 'Y=y"),
        ("Y=TRUE | N=1, N=2", "evidence is impossible"),
        ('Y="TRUE', "does not close"),
    ],
)
def test_a_bad_query_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_query(text, NETWORK)
