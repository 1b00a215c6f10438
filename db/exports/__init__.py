"""Queries that select the content of an export."""
