"""Queries on alerts and their delivery."""
