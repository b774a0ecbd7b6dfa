"""One module for each domain. A new one is added to `ROUTERS`."""

from cfaas.api.routes import (
    audit,
    console,
    contexts,
    counterfactuals,
    data,
    erasures,
    health,
    jobs,
    keys,
    models,
    quotes,
    specs,
    tenants,
    usage,
)

ROUTERS = [
    health.router,
    console.router,
    tenants.router,
    keys.router,
    specs.router,
    contexts.router,
    data.router,
    models.router,
    jobs.router,
    counterfactuals.router,
    quotes.router,
    usage.router,
    audit.router,
    erasures.router,
]
