"""Queries on taggers and their tags."""
