"""The service on Ray Serve. Importing this package alone does not load Ray."""
