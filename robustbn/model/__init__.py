"""The PyMC model and its step method: the only part that imports PyMC."""

import logging
import sys
import warnings

# PyTensor warns on import if it finds no C compiler or BLAS, and ArviZ 0.23 announces its next release.
# Neither concerns a model that runs on numba.
if "pymc" not in sys.modules:
    _log = logging.getLogger("pytensor.configdefaults")
    _level = _log.level
    _log.setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import pymc  # noqa: F401
    _log.setLevel(_level)
