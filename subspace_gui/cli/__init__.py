"""The command line: arguments in, text out. The work is in `tasks`."""
