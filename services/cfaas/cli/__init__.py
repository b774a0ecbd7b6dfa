"""The command line: a module for each command, which imports what is heavy only when it runs."""

import sys

import typer

from cfaas.cli import (
    accounts,
    anchors,
    ask,
    backtests,
    check,
    contexts,
    demo,
    explanations,
    exports,
    health,
    init,
    migrate,
    searches,
    serve,
    storage,
    targeting,
)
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

ON_A_SERVER = "With a server, named by CFAAS_URL and CFAAS_KEY"
for command in (
    contexts.load,
    contexts.wait,
    contexts.cancel,
    ask.quote,
    searches.explore,
    searches.sweep,
    searches.optimize,
    searches.contributions,
    targeting.effects,
    targeting.policy,
    backtests.backtest,
    explanations.why,
    health.health,
    exports.export,
    accounts.usage,
):
    app.command(rich_help_panel=ON_A_SERVER)(command)
app.add_typer(contexts.app, name="contexts", rich_help_panel=ON_A_SERVER)
app.add_typer(anchors.app, name="anchors", rich_help_panel=ON_A_SERVER)
app.add_typer(accounts.keys, name="keys", rich_help_panel=ON_A_SERVER)
app.add_typer(accounts.tenants, name="tenants", rich_help_panel=ON_A_SERVER)

app.command()(migrate.migrate)
app.command()(check.check)
app.command()(storage.backup)
app.command()(storage.restore)
app.add_typer(storage.audit, name="audit")


def main() -> None:
    try:
        app(prog_name="cfaas")
    except (CfaasError, StoreError, OSError) as error:
        sys.exit(f"cfaas: {error}")
