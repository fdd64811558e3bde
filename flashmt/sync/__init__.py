"""Personal sync with a directory or a PostgreSQL database. See docs/sync.md for the algorithm."""
