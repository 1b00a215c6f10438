"""The Celery workers: their tasks, the dispatcher that orders them, and the schedule."""
