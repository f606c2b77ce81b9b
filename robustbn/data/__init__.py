"""Cases: reading them, matching them to a network, and simulating gaps."""
