"""Events, detected and estimated together with the mechanisms."""
