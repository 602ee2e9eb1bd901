"""The notation, components, seeds, errors, the cache and the worker pool."""
