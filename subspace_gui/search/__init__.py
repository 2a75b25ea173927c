"""Finding where a query appears."""
