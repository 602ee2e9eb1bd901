"""One enhancer a file."""
