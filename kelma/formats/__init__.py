"""Streaming readers and writers for file formats."""
