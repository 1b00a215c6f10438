"""YouTube's comments, polled through the Data API v3 within a daily quota."""
