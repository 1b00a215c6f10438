"""Tokenization, normalization and dialect identification. Tokens are offsets into the unchanged text."""
