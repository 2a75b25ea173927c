"""Finding copies and shared parts across the library."""
