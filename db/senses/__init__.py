"""Queries on senses and on the sampled uses that they are clustered from."""
