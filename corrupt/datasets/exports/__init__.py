"""Handing clips and trials to other toolkits."""
