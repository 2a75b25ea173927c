"""Hashing methods, one to a module, behind the `Hasher` interface."""
