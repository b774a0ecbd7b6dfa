"""The service on Ray Serve. Importing this package alone does not load Ray."""

SERVE_LOGGING = {"log_level": "WARNING", "enable_access_log": False}
