"""What is stored, always under a tenant."""
