"""Detect bursts in the live stream."""
