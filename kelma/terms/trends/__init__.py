"""Detect terms that rise, fall or take off, group them into stories, and find fixed expressions."""
