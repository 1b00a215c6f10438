"""Classify a term from the evidence of all its uses, and learn from reviewers' decisions."""
