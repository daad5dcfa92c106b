"""Benchmarks against other tools. Each module named bench_* has a function comparisons()."""
