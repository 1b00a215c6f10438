"""Queries on accounts and their credentials."""
