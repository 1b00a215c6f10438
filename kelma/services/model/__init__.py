"""Select, synchronize, adapt and evaluate the language model, and analyze text with it."""
