"""Pixels in, findings out, no I/O."""
