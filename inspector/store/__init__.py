"""The line's records, in one SQLite file."""
