"""Why two sets of rows differ: Shapley values, carried up the causal graph to its roots."""
