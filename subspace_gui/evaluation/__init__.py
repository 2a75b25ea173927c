"""Measures of how good a ranking is."""
