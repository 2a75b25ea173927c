"""Adding media, keeping it up to date, training on it, and removing it."""
