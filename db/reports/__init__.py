"""Queries for the report on a period."""
