"""One corruption a file, and the chain that strings them together."""
