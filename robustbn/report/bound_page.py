"""The page for bounds over a roughness class."""

from robustbn.analysis.bound import RoughBounds
from robustbn.report import bound
from robustbn.report.ladder_plots import plot_terms
from robustbn.report.numbers import significant
from robustbn.report.page import inline_svg, render_page


def bound_page(found: RoughBounds, call: str = "") -> str:
    curve = found.terms
    terms = None if curve is None else inline_svg(lambda: plot_terms(curve), "The terms of Theorem 1")
    moments = found.moments.sort_values("sd", ascending=False, kind="stable")
    moments = moments.assign(**{name: [significant(x, 3) for x in moments[name]] for name in ("mean", "sd")})
    return render_page(
        "bound.html",
        title="Could another prior have moved this posterior?",
        warnings=found.warnings,
        conclusion=bound.conclusion(found),
        assumptions=bound.assumptions(found),
        used=bound.what_was_used(found),
        scopes=bound.scope_lines(found),
        terms=terms,
        moments=moments[["coordinate", "mean", "sd"]].set_axis(["Coordinate", "Mean", "Sd"], axis=1),
        call=call,
    )
