"""Sum-product circuits over a network's cells, and the kernels that run them."""
