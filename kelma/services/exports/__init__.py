"""Export terms and tokens."""
