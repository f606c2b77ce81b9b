"""From a spec such as `bdeu:1` to a prior."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from robustbn.errors import InputError, suggestion
from robustbn.files import file_hash
from robustbn.network.graph import Network
from robustbn.priors import dirichlet, logistic
from robustbn.priors.prior import Prior
from robustbn.priors.space import Space

FAMILIES: dict[str, Callable[[str, str, Network, Space], Prior]] = {
    "uniform": dirichlet.uniform,
    "jeffreys": dirichlet.jeffreys,
    "dirichlet": dirichlet.symmetric,
    "bdeu": dirichlet.bdeu,
    "expert": dirichlet.expert,
    "logistic-t": logistic.student,
    "logistic-normal": logistic.normal,
}
DEFAULT_ALTERNATIVES = ("uniform", "jeffreys", "dirichlet:2")


def functioning_prior(
    spec: str, network: Network, known: Collection[str] = (), keep_zeros: bool = False
) -> Prior:
    """The prior to fit, which also settles the fixed cells."""
    try:
        space = Space.of(network, known, keep_zeros or _family(spec) == "expert")
    except InputError as error:
        raise InputError(f"Cannot fix cells for the prior {spec!r}: {error}") from None
    return make_prior(spec, network, space)


def make_prior(spec: str, network: Network, space: Space) -> Prior:
    """The prior that a spec names, over the free cells of `space`."""
    try:
        if _family(spec) in FAMILIES:
            return FAMILIES[_family(spec)](spec, spec.partition(":")[2], network, space)
        if spec.lower().endswith(".csv") or Path(spec).is_file():
            from robustbn.priors.table import read_pseudo_counts

            return dirichlet.from_pseudo_counts(spec, space, read_pseudo_counts(Path(spec), network, space))
    except InputError as error:
        raise InputError(f"In the prior {spec!r}: {error}") from None
    raise InputError(
        f"Unknown prior {spec!r}.{suggestion(_family(spec), FAMILIES)} The priors are uniform, jeffreys, "
        "dirichlet:a, bdeu:s, expert:s, logistic-t, logistic-normal, or a CSV file of pseudo-counts."
    )


def default_alternatives(prior: Prior, network: Network) -> list[Prior]:
    """The usual alternatives, less any that is the functioning prior under another name."""
    usual = (make_prior(spec, network, prior.space) for spec in DEFAULT_ALTERNATIVES)
    return [other for other in usual if prior.differing_rows(other).any()]


def file_hashes(specs: Iterable[object]) -> dict[str, str]:
    """The hash of each spec that names a file of pseudo-counts."""
    files = [spec for spec in specs if isinstance(spec, str) and _family(spec) not in FAMILIES]
    return {f"prior {spec}": file_hash(spec) for spec in files}


def _family(spec: str) -> str:
    return spec.partition(":")[0].strip().lower()
