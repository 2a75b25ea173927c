"""Aligning two pieces of footage in space and in time."""
