"""What a user does. Long tasks are generators: see `subspace_gui.progress`."""
