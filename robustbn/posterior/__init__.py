"""Draws, their diagnostics and their file, and samplers that need no PyMC."""
