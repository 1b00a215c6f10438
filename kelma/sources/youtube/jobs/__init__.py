"""The kinds of request that share the quota. Each module has one `JobQueue`."""
