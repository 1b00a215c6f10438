"""Alerts, the watchlist, webhooks and feeds."""
