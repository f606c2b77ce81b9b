"""How far the posterior moves under other priors (Smith and Daneshkhah)."""
