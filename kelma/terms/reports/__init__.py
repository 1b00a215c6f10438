"""The rules of a report on a period: its dates, which trends it lists, and which examples."""
