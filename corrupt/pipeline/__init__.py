"""The DVC project: its parameters and its stages."""
