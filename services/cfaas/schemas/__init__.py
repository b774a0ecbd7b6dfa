"""The documents of the public contract."""
