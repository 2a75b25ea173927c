"""Grouping faces into people, and what the user decides about them."""
