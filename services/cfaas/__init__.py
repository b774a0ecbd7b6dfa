"""Counterfactual reasoning as a service."""
