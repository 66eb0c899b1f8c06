"""Comparing timings: rivals side by side, a revision against a baseline, and machines against each other."""
