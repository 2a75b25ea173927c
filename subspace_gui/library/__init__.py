"""The SQLite library. Functions take a connection; each thread has its own."""
