"""Detect semantic shift, and cluster a term's uses into senses."""
