"""Store, enable and remove taggers."""
