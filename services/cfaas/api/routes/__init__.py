"""One module for each domain. A new one is added to `ROUTERS`."""

from cfaas.api.routes import (
    anchors,
    audit,
    backtests,
    console,
    contexts,
    counterfactuals,
    data,
    erasures,
    explanations,
    health,
    jobs,
    keys,
    models,
    quotes,
    searches,
    specs,
    tenants,
    usage,
)

ROUTERS = [
    health.router,
    counterfactuals.router,  # They are matched in order, and this is the busiest.
    console.router,
    tenants.router,
    keys.router,
    specs.router,
    contexts.router,
    data.router,
    models.router,
    anchors.router,
    jobs.router,
    searches.router,
    backtests.router,
    explanations.router,
    quotes.router,
    usage.router,
    audit.router,
    erasures.router,
]
