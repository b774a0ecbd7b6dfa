"""Who gains: expected effects by row, doubly robust scores, and rules that assign options."""
