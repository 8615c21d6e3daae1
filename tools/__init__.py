"""Benchmarks and studies. Run those that have helpers as modules: `python -m tools.fault_campaign`."""
