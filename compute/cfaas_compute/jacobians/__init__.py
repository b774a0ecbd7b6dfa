"""Jacobians stored as functions of the move, so that they hold for large moves too."""
