"""The built-in voices and noises, generated from a seed."""
