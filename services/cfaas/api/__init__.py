"""The HTTP interface. Routes translate; the use cases decide."""

from cfaas.api.app import create_app

__all__ = ["create_app"]
