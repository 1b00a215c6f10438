"""Build the report on a period."""
