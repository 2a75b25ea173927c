"""Pictures in, items out. Each index has a folder, and a line in `registry`."""
