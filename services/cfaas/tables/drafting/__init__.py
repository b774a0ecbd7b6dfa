"""Guesses a spec from a table."""
