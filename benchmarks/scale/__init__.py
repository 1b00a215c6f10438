"""Benchmark the whole system on a large database of generated posts."""
