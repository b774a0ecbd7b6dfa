"""The application on an existing Ray cluster: `import_path: cfaas.serving.cluster:build`."""

from functools import partial
from typing import Any

from ray import serve

from cfaas.errors import InvalidInput
from cfaas.serving.deployments import application
from cfaas.settings import Settings, load_settings

SHARED = ("admin_key", "database_url", "objects_url")
"""What an embedded server keeps in its folder. A cluster's nodes share no folder."""


def build(args: dict[str, Any]) -> serve.Application:
    """`args` are settings. They override the nodes' `CFAAS_*` variables, which hold the secrets."""
    if unknown := sorted(set(args) - set(Settings.model_fields)):
        raise InvalidInput(f"The Serve config's args name '{unknown[0]}', which is no setting.")
    return application(partial(_settings, args))


def _settings(args: dict[str, Any]) -> Settings:
    settings = load_settings(**args)
    if unset := [f"CFAAS_{name.upper()}" for name in SHARED if not getattr(settings, name)]:
        raise InvalidInput(f"Every node of a cluster needs {' and '.join(unset)}.")
    if not (settings.master_key or settings.master_key_file):
        raise InvalidInput("Every node of a cluster needs the same CFAAS_MASTER_KEY.")
    return settings
