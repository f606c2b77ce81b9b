"""Priors over a network's rows."""
