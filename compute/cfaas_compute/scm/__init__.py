"""The structural causal model, its rows, and counterfactuals on them."""
