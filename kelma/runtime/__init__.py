"""Start and supervise Postgres, Redis and kelma's processes on this machine."""
