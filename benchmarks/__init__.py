"""Benchmarks of the public API, each beside its baselines. Run `python -m benchmarks --help`."""
