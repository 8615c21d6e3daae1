"""The inspection worker."""
