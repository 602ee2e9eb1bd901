"""The mathematics of Gaussian mixtures, i-vectors and PLDA."""
