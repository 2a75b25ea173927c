"""Every feature through the window, the command line and the API, at several sizes of library."""
