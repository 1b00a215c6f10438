"""Read terms: queues, lookups and the evidence that reviewers see."""
