"""The operations that the API, dashboard, commands and workers share. A service opens its own transaction."""
