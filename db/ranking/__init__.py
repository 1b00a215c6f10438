"""Queries that ranking reads and writes."""
