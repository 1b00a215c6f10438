"""Record reviewers' decisions, entries, merges and splits."""
