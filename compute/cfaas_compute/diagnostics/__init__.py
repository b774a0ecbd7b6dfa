"""Checks of what a table can identify, and of whether new rows are like the old."""
