"""Status, monitoring, backups, stored settings and the task broker."""
