"""Queries on retention rules, and the pruning of the posts that they cover."""
