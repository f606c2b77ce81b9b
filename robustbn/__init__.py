"""Prior robustness of discrete Bayesian networks learnt from incomplete data."""
