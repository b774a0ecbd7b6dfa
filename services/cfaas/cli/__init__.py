"""The command line: a module for each command, which imports what is heavy only when it runs."""

import sys

import typer

from cfaas.cli import ask, check, demo, init, migrate, serve
from cfaas.errors import CfaasError
from cfaas_tenants import StoreError

app = typer.Typer(
    help="Counterfactual reasoning as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(init.init)
app.command()(ask.ask)
app.command()(serve.serve)
app.command()(migrate.migrate)
app.command()(check.check)


def main() -> None:
    try:
        app(prog_name="cfaas")
    except (CfaasError, StoreError, OSError) as error:
        sys.exit(f"cfaas: {error}")
