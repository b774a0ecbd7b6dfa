"""What a question may cost, from counts alone."""
