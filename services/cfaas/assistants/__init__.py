"""Tools for AI assistants, over the Model Context Protocol. Each is a call to the service's routes.

The SDK is slow to import, so nothing imports this package's modules until they are wanted.
"""
