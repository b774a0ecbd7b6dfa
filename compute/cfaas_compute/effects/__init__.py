"""From counterfactual rows to an effect with its interval."""
