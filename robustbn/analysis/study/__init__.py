"""Monte Carlo studies: from a design, through its replicates, to estimates with their errors."""
