"""Comparing hashing methods: splits, trials, and measures of how good a ranking is."""
