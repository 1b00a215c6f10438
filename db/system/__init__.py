"""Queries on system state: backlog, model state, settings and dumps."""
