"""Assembles the routes into one ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from cfaas.api import openapi
from cfaas.api.billing import rate_limit
from cfaas.api.middleware import Observed
from cfaas.api.problems import REFUSALS, as_refusal, problem_response
from cfaas.api.routes import ROUTERS
from cfaas.errors import Conflict, Forbidden, InvalidInput, NotFound, PreconditionFailed, TooLarge
from cfaas.runtime.access import Caller
from cfaas.runtime.service import Service
from cfaas.usecases.auditing import record_refusal
from cfaas.usecases.billing import Exhausted
from cfaas.usecases.watching import watching
from cfaas_tenants import StoreError

_AUDITED = (Conflict, Exhausted, InvalidInput, NotFound, PreconditionFailed, TooLarge)


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with service.running(), watching(service):
            yield

    app = FastAPI(
        title="cfaas",
        summary="Counterfactual reasoning as a service",
        version=version("cfaas"),
        lifespan=lifespan,
        # The stock pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's own spans would repeat the middleware's, and hold users' names in their paths.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses=openapi.PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys([HTTPException, *REFUSALS], _refuse),
    )
    app.state.service = service
    for router in ROUTERS:
        openapi.describe_documents(router)
        app.include_router(router)
    app.add_middleware(Observed)
    if origins := service.settings.cors_origins:
        # No cookie is ever read, so a page gains only what its own key allows.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    if proxies := service.settings.trusted_proxies:
        app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=proxies)
    openapi.complete(app)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    who, call = (getattr(request.state, name, None) for name in ("who", "call"))
    if isinstance(who, Caller) and not isinstance(error, HTTPException):
        error = refusal = as_refusal(error)
        asked_to_act = (request.method != "GET" or call) and isinstance(refusal, _AUDITED)
        if asked_to_act or isinstance(refusal, Forbidden):
            route = f"{request.method} {request.scope['route'].path}"
            with suppress(StoreError):  # The refusal says more than the store's failure would.
                await record_refusal(who, call, route, refusal)
    response = problem_response(error)
    if isinstance(error, Exhausted):
        response.headers.update(rate_limit(error.plan, error.balance))
    return response
