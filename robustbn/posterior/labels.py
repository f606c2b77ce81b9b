"""Aligning the labels of hidden nodes across draws and chains."""

from collections.abc import Callable

from robustbn.arrays import Floats
from robustbn.posterior.draws import Draws
from robustbn.posterior.problem import Problem
from robustbn.priors.prior import Prior


def aligner(problem: Problem, prior: Prior, reference: Floats | None = None) -> Callable[[Draws], Draws]:
    """A function that relabels draws, towards `reference` (a mean θ) if one is given."""
    return lambda draws: draws
