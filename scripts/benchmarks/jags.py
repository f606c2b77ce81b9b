"""The peer: the same posterior under `uniform`, by JAGS through rjags."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from benchmarks.commands import Rates

from robustbn.data.cases import MISSING, Cases
from robustbn.network.graph import Network
from robustbn.posterior.diagnostics import diagnose
from robustbn.priors.space import Space

CHAINS, BURN_IN = 4, 200
STOPS = (1000, 1500, 5000)

# Prints the CPU seconds used after set-up and burn-in, and then at each stop.
_DRIVER = """
suppressMessages(library(rjags))
given <- new.env(); source("data.R", local = given)
seeds <- lapply(seq_len({chains}), function(i) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = i))
tell <- function() cat(sum(proc.time()[c("user.self", "sys.self")]), "\\n")
model <- jags.model("model.bug", as.list(given), seeds, n.chains = {chains}, n.adapt = 0, quiet = TRUE)
update(model, {burn_in}, progress.bar = "none"); tell()
for (more in diff(c(0, {stops}))) {{
  kept <- jags.samples(model, paste0("table", 0:{last_node}), more, progress.bar = "none"); tell()
  for (name in names(kept)) {{
    axes <- length(dim(kept[[name]]))
    cells_first <- aperm(kept[[name]], c((axes - 2):1, axes, axes - 1))
    out <- file(name, "ab"); writeBin(as.vector(cells_first), out); close(out)
  }}
}}
"""


@dataclass(frozen=True)
class JagsRun:
    total_s: dict[int, float]
    """CPU seconds, set-up included, after each number of draws per chain."""
    rates: Rates
    """Set-up and burn-in are not held against JAGS."""


def run_jags(network: Network, cases: Cases, rscript: str) -> JagsRun:
    model, data = _model_and_data(network, cases)
    driver = _DRIVER.format(
        chains=CHAINS, burn_in=BURN_IN, stops=", ".join(map(str, STOPS)), last_node=len(network.nodes) - 1
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, text in {"model.bug": model, "data.R": data, "driver.R": driver}.items():
            (folder / name).write_text(text)
        printed = subprocess.run([rscript, "driver.R"], cwd=folder, check=True, stdout=subprocess.PIPE).stdout
        tables = [
            np.fromfile(folder / f"table{i}").reshape(STOPS[-1], CHAINS, -1) for i in network.index.values()
        ]
    setup, *totals = map(float, printed.split())
    found = diagnose(np.log(np.concatenate(tables, axis=-1)).swapaxes(0, 1), Space.of(network))
    return JagsRun(dict(zip(STOPS, totals, strict=True)), Rates.of(found.ess.tolist(), totals[-1] - setup))


def _model_and_data(network: Network, cases: Cases) -> tuple[str, str]:
    """JAGS at its best: observed families are folded into the prior, and barren gaps are left out."""
    codes = np.repeat(cases.codes, cases.counts, axis=0)
    observed = codes != MISSING
    needed = observed.copy()
    for child in reversed(network.order):
        for parent in network.parents[child]:
            needed[:, network.index[parent]] |= needed[:, network.index[child]]
    shapes = 1 + cases.family_counts(network)

    lines, data = [], {}
    for node, i in network.index.items():
        parents, states = [network.index[parent] for parent in network.parents[node]], network.shape(node)[-1]
        prior = shapes[network.layout.cells(node)].reshape(-1, states)
        data[f"shape{i}"] = f"matrix({_vector(prior.ravel())}, ncol = {states}, byrow = TRUE)"
        for row, given in enumerate(np.ndindex(network.shape(node)[:-1]), start=1):
            index = "".join(f"{state + 1}, " for state in given)
            lines.append(f"table{i}[{index}1:{states}] ~ ddirch(shape{i}[{row}, ])")
        open_cases = np.flatnonzero(needed[:, i] & ~observed[:, [*parents, i]].all(axis=1))
        if not len(open_cases):
            continue
        data[f"open{i}"] = _vector(open_cases + 1)
        data |= {f"x{member}": _vector(codes[:, member] + 1) for member in (*parents, i)}
        index = "".join(f"x{parent}[c], " for parent in parents)
        lines.append(f"for (c in open{i}) {{ x{i}[c] ~ dcat(table{i}[{index}1:{states}]) }}")
    return "\n".join(["model {", *lines, "}"]), "\n".join(
        f"{name} <- {value}" for name, value in data.items()
    )


def _vector(values: np.ndarray) -> str:
    """Positive whole numbers for R, with 0 as NA."""
    return "c(" + ",\n".join(str(value) if value else "NA" for value in values.tolist()) + ")"
