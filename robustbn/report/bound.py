"""The words for bounds over a roughness class."""

import pandas as pd

from robustbn.analysis.bound import RoughBounds
from robustbn.errors import listing
from robustbn.report.numbers import plural, upper_bound
from robustbn.report.sentences import wrap

_LISTED = 8


def conclusion(found: RoughBounds) -> str:
    line = found.distances.distances.iloc[0]
    best = min(line["theorem1"], line["moment"])
    if best >= 1:
        return (
            "Over all the coordinates the bounds say nothing: the posterior is too wide for a class this "
            "rough. That does not show that the prior matters."
        )
    return (
        f"No prior in the class moves any posterior probability by more than {upper_bound(best)} "
        f"(the moment bound is {upper_bound(line['moment'])}, and Theorem 1 {upper_bound(line['theorem1'])})."
    )


def assumptions(found: RoughBounds) -> str:
    rough = found.roughness
    return (
        "The class is your assumption, and the draws cannot test it. It holds the priors whose log density, "
        f"like that of the prior you used, varies by at most {rough.M:g}·ρ^{rough.p / 2:g} on any ball of "
        f"radius ρ in these coordinates; that are nowhere more than {rough.tail:g} times as dense as yours; "
        f"and that the data reject by a Bayes factor of at most {rough.c:g}. The sds count as exact."
    )


def what_was_used(found: RoughBounds) -> str:
    variables = dict.fromkeys(found.moments["variable"])
    return f"Took the means and sds of {plural(len(found.moments), 'coordinate')}, from {listing(variables)}."


def scope_lines(found: RoughBounds) -> pd.DataFrame:
    """The bounds as text: for everything, for each custom scope, and for the variables, widest first."""
    table = found.distances.distances
    singles = table[table["scope"] == "node"].sort_values("moment", ascending=False, kind="stable")
    table = pd.concat([table[table["scope"] != "node"], singles])
    return pd.DataFrame(
        {
            "If the prior were wrong for": table["node"].where(table["scope"] != "network", "everything"),
            "Moment bound": table["moment"].map(upper_bound),
            "Theorem 1": table["theorem1"].map(upper_bound),
        }
    )


def bound_text(found: RoughBounds) -> str:
    blocks = [wrap(what_was_used(found)), wrap(conclusion(found))]
    lines = scope_lines(found).iloc[1:]
    if len(lines) > 1:
        shown = [
            wrap(f"{name}: {moment} (Theorem 1: {theorem1})", "  ", "      ")
            for name, moment, theorem1 in lines.head(_LISTED).to_numpy()
        ]
        more = [f"  and {len(lines) - _LISTED:,} more, in distances.csv"] * (len(lines) > _LISTED)
        blocks.append("\n".join(["If only some variables' prior were wrong, at most:", *shown, *more]))
    return "\n\n".join([*blocks, wrap(assumptions(found))])
