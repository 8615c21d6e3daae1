"""Comparing every pixel of a print with the design."""
