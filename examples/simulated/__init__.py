"""Simulated inputs to try flockgraph on, which the tests and the benchmarks both use."""
