"""The PyMC model and its step method: the only part that imports PyMC."""
