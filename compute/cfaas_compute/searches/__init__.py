"""Many scenarios at once, and the search for the best one."""
