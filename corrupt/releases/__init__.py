"""Benchmark releases: writing, rebuilding and verifying them."""
