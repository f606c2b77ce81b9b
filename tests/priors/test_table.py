import numpy as np
import pytest

from robustbn.data.inputs import load_network
from robustbn.data.tables import write_csv
from robustbn.errors import InputError
from robustbn.network.graph import Network
from robustbn.priors.space import Space
from robustbn.priors.table import read_pseudo_counts

RENOOIJ = load_network("renooij")
HEADER = "node,parents,state,alpha\n"


def read(tmp_path, text, keep_zeros=False):
    (tmp_path / "prior.csv").write_text(text)
    return read_pseudo_counts(tmp_path / "prior.csv", RENOOIJ, Space.of(RENOOIJ, keep_zeros=keep_zeros))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + 'A,,a2,3\nA,,a1,2.5\nD,"B=b2,C=c1",d1,4\nD,"B=b2,C=c1",d2,1e-1\n',
        "Prior\nAlpha;State;Node;Parents\n3;A2;a;NA\n2,5;a1;A;\n;;;\n"
        "4;d1;D;C=c1, B=b2\n0,1;d2;D;c = C1,B=b2\n",
    ],
)
def test_cells_go_by_name_and_other_rows_are_uniform(tmp_path, text):
    alpha = dict(zip(RENOOIJ.layout.cell_names, read(tmp_path, text), strict=True))
    given = {name: value for name, value in alpha.items() if value != 1}
    assert given == {"A=a1": 2.5, "A=a2": 3, "D=d1 | B=b2,C=c1": 4, "D=d2 | B=b2,C=c1": 0.1}


def test_our_own_labels_read_back(tmp_path):
    network = Network({"=a,b": ("-x", "NA"), "-B": ("@", "1", "y|z")}, {"-B": ("=a,b",)})
    alpha = np.arange(1, network.n_cells + 1) / 7
    write_csv(network.layout.cell_labels.assign(alpha=alpha), tmp_path / "prior.csv")
    np.testing.assert_array_equal(
        read_pseudo_counts(tmp_path / "prior.csv", network, Space.of(network)), alpha
    )


def test_a_fixed_cell_may_be_zero_or_left_out(tmp_path):
    cell = RENOOIJ.layout.cell_names.index("C=c1 | A=a2")
    for rest in ("", "C,A=a2,c2,0\n"):
        assert read(tmp_path, HEADER + "C,A=a2,c1,5\n" + rest, keep_zeros=True)[cell] == 5


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("A,,a1,2", "no pseudo-count for 'A=a2'"),
        ("A,,a1,2\nA,,a1,3", "line 3: A=a1 was given on line 2"),
        ("A,,a1,0", "line 2: .*must be positive"),
        ("A,,a1,-1", "line 2: .*must be positive"),
        ("A,,a1,x", "line 2, column alpha: 'x' is not a number"),
        ("Z,,a1,1", "line 2: Unknown node 'Z'"),
        ("A,,a3,1", "line 2: Unknown state 'a3'"),
        ("D,B=b1,d1,1", "line 2: .*a state for each of B, C"),
        ("D,B=b1,C=c1,d1,1", "line 2: .*double quotes"),
        ("", "no pseudo-counts"),
    ],
)
def test_faulty_tables_are_refused(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, HEADER + lines + "\n")
