"""Prior robustness of discrete Bayesian networks learnt from incomplete data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from robustbn.version import __version__

if TYPE_CHECKING:
    from robustbn.api.arcs import ArcsResult, analyse_arcs
    from robustbn.api.bound import RoughnessResult, bound
    from robustbn.api.check import CheckResult, check
    from robustbn.api.inputs import read_network
    from robustbn.api.posterior import Posterior, build_model, fit
    from robustbn.api.simulate import simulate
    from robustbn.api.sparsity import SparsityResult, sparsity
    from robustbn.api.study import StudyResult, study
    from robustbn.errors import InputError, RobustbnWarning
    from robustbn.limits import Limits
    from robustbn.model.step import GibbsStep
    from robustbn.network.graph import Network
    from robustbn.robustness.density import LogDensity
    from robustbn.robustness.separation import Factor, separation

# Each name is imported on first use, so that `robustbn --help` loads no numerical library.
_HOMES = {
    "ArcsResult": "api.arcs",
    "CheckResult": "api.check",
    "Factor": "robustness.separation",
    "GibbsStep": "model.step",
    "InputError": "errors",
    "LogDensity": "robustness.density",
    "Limits": "limits",
    "Network": "network.graph",
    "Posterior": "api.posterior",
    "RobustbnWarning": "errors",
    "RoughnessResult": "api.bound",
    "SparsityResult": "api.sparsity",
    "StudyResult": "api.study",
    "analyse_arcs": "api.arcs",
    "bound": "api.bound",
    "build_model": "api.posterior",
    "check": "api.check",
    "fit": "api.posterior",
    "read_network": "api.inputs",
    "separation": "robustness.separation",
    "simulate": "api.simulate",
    "sparsity": "api.sparsity",
    "study": "api.study",
}

__all__ = [
    "ArcsResult",
    "CheckResult",
    "Factor",
    "GibbsStep",
    "InputError",
    "Limits",
    "LogDensity",
    "Network",
    "Posterior",
    "RobustbnWarning",
    "RoughnessResult",
    "SparsityResult",
    "StudyResult",
    "__version__",
    "analyse_arcs",
    "bound",
    "build_model",
    "check",
    "fit",
    "read_network",
    "separation",
    "simulate",
    "sparsity",
    "study",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'robustbn' has no attribute {name!r}")
    return getattr(import_module(f"robustbn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
