"""Files that the window needs. Installed as `subspace_gui.resources`."""
