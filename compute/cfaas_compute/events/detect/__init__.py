"""Find events that nobody declared: their dates, shapes and rough sizes."""
