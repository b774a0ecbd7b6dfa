"""The Python client. It loads neither Ray nor JAX."""

from cfaas.client.client import Client
from cfaas.client.results import Answer, Contributions, Exploration, Optimization, Sweep

__all__ = ["Answer", "Client", "Contributions", "Exploration", "Optimization", "Sweep"]
