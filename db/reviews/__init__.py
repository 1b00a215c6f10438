"""Queries on votes, entries and review history."""
