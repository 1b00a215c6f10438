"""Resolve votes into decisions, and decide which uses a decision covers."""
