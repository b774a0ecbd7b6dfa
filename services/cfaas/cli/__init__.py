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
    mcp,
    migrate,
    scenarios,
    searches,
    serve,
    storage,
    streams,
    targeting,
    trail,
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
    streams.stream,
    streams.alerts,
    streams.follow,
    ask.quote,
    searches.explore,
    searches.sweep,
    searches.optimize,
    searches.contributions,
    targeting.effects,
    targeting.policy,
    backtests.backtest,
    explanations.why,
    scenarios.report,
    health.health,
    exports.export,
    accounts.usage,
    mcp.mcp,
):
    app.command(rich_help_panel=ON_A_SERVER)(command)
app.add_typer(contexts.app, name="contexts", rich_help_panel=ON_A_SERVER)
app.add_typer(anchors.app, name="anchors", rich_help_panel=ON_A_SERVER)
app.add_typer(scenarios.app, name="scenarios", rich_help_panel=ON_A_SERVER)
app.add_typer(accounts.keys, name="keys", rich_help_panel=ON_A_SERVER)
app.add_typer(accounts.people, name="people", rich_help_panel=ON_A_SERVER)
app.add_typer(accounts.tenants, name="tenants", rich_help_panel=ON_A_SERVER)

app.command()(migrate.migrate)
app.command()(check.check)
app.command()(storage.backup)
app.command()(storage.restore)
storage.audit.command("list")(trail.list_entries)
storage.audit.command()(trail.export)
app.add_typer(storage.audit, name="audit")


def main() -> None:
    try:
        app(prog_name="cfaas")
    except (CfaasError, StoreError, OSError) as error:
        sys.exit(f"cfaas: {error}")
