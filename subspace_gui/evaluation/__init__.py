"""Splits, trials, and measures of how good a ranking is."""
