"""The line service: coverage and defects on the web."""
