"""Arabizi: Arabic written in Latin letters and digits."""
