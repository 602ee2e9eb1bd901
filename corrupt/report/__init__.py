"""Figures and the page, from the result tables alone."""
