"""Gibbs chains run by `pm.sample`."""

import warnings
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile.mode import Mode

from robustbn.arrays import Floats
from robustbn.compiled import inner
from robustbn.model.build import origin_of
from robustbn.model.step import tuned_step
from robustbn.posterior.density import eta_to_log_theta
from robustbn.posterior.draws import Draws
from robustbn.posterior.gibbs import Advance, sweep_work
from robustbn.posterior.rows import Rows

# PyMC's workers are processes that send each draw down a pipe, which pays only for this much work
# in each draw and in all.
PARALLEL_DRAW_WORK, PARALLEL_WORK = 3e5, 3e9
# The step does all the arithmetic, so PyTensor need compile nothing.
UNCOMPILED = Mode("py", None)


def sample_gibbs(
    model: pm.Model,
    workers: int,
    rows: Rows,
    start: Floats,
    draws: int,
    sweeps: int,
    seeds: np.random.SeedSequence,
    advance: Advance,
) -> Draws:
    origin = origin_of(model)
    space, chains = origin.prior.space, len(start)
    work = sweeps * sweep_work(origin.problem.circuit)
    parallel = work > PARALLEL_DRAW_WORK and work * draws * chains > PARALLEL_WORK
    made = [0] * chains

    def count(trace: Any, draw: Any) -> None:
        # PyMC takes Ctrl-C as a wish to go on to the next chain.
        if not (parallel and workers > 1) and draw.chain and made[draw.chain - 1] < draws:
            raise KeyboardInterrupt
        made[draw.chain] += 1
        advance(1)

    with pytensor.config.change_flags(mode=UNCOMPILED, cxx=""), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "More chains")
        trace = pm.sample(
            draws,
            tune=0,
            chains=chains,
            cores=workers if parallel else 1,
            step=tuned_step(model, rows, sweeps),
            initvals=[{"eta": eta} for eta in space.to_eta(start)],
            random_seed=np.random.default_rng(seeds),
            var_names=["eta"],
            callback=count,
            quiet=True,
            compute_convergence_checks=False,
            blas_cores=None,
            model=model,
        )
    if sum(made) < chains * draws:
        raise KeyboardInterrupt
    log_theta = np.tile(space.centre, (chains, draws, 1))
    for eta, out in zip(trace.posterior["eta"].values, log_theta, strict=True):
        _to_log_theta(rows, eta, out)
    return Draws(log_theta, None, "gibbs", sweeps)


@inner
def _to_log_theta(rows: Rows, eta: Floats, log_theta: Floats) -> None:
    for draw in range(len(eta)):
        eta_to_log_theta(rows, eta[draw], log_theta[draw])
