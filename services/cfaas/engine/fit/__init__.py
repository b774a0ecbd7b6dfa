"""From a spec and a table to a model version."""
