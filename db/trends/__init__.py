"""Queries that feed and store trend detection."""
