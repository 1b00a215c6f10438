"""Queries on terms, their variants and their use counts."""
