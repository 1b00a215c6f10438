"""The tables and all queries. A query takes the connection of its caller's transaction."""

MIN_POSTGRES_VERSION = 15  # the first version with NULLS NOT DISTINCT
