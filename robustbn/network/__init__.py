"""The graph, its flat layout of rows and cells, queries and file formats."""
