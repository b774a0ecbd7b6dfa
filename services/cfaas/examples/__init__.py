"""Bundled examples. Each folder holds a `spec.json` and a `data.csv` from a seeded generator."""
