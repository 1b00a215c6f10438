"""Queries on posts, their imports and their annotations."""
