"""Rank terms in the novel and misspelled queues."""
