"""Render HTML in Arabic or English: what the dashboard and the standalone documents share."""
