"""`cfaas serve`."""

import time
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from cfaas.settings import load_settings


def serve(
    port: Annotated[int | None, typer.Option(help="Default 8000; 0 takes any free port.")] = None,
    host: Annotated[str | None, typer.Option(help="Default 127.0.0.1.")] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Holds all state. Default ./cfaas-data.")
    ] = None,
    gateways: Annotated[
        int | None, typer.Option(help="Replicas that share the port. Default 1.")
    ] = None,
    estimators: Annotated[
        int | None, typer.Option(help="Replicas for exact answers. Default 1.")
    ] = None,
) -> None:
    """Run the service until SIGTERM or Ctrl-C. Flags override CFAAS_* variables."""
    from cfaas.serving.embedded import embedded

    given = load_settings(
        port=port, host=host, data_dir=data_dir, gateways=gateways, estimators=estimators
    )
    settings = given.prepared()
    with embedded(settings) as url:
        if given.admin_key is None:
            print(f"The operator's key is in {settings.admin_key_file}")
        print(f"cfaas is ready at {url}", flush=True)
        wait_for_stop()


def wait_for_stop() -> NoReturn:
    """The embedded server turns a stop signal into SystemExit."""
    while True:
        time.sleep(0.2)  # Not `signal.pause`, which misses a signal that another thread takes.
