"""Patches and results over ZeroMQ."""
