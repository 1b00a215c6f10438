"""Term-level analysis: ranking, senses, alerts and review decisions."""
