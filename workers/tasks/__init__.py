"""One module for each Celery task. `kelma.workers.app` registers them, and the dispatcher orders their steps."""
