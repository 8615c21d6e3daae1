"""A GenTL producer for the virtual press, in Python."""
