"""The demo: a whole line on the virtual press."""
