"""Files that the window needs."""
