"""Whole jobs: fit, check, bound, arcs, sparsity and study."""
