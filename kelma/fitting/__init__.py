"""Fit the learned parameters to labelled posts."""
