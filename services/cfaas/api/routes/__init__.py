"""One module for each domain. A new one is added to `ROUTERS`."""

from cfaas.api.routes import (
    console,
    contexts,
    counterfactuals,
    data,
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
]
