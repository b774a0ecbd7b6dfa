"""Explorations, sweeps and optimizations."""

from fastapi import APIRouter

from cfaas.api.billed import add_billed_route
from cfaas.schemas.searches import ExplorationReply, OptimizationReply, SweepReply
from cfaas.usecases.searches import explore, optimize, sweep

router = APIRouter(prefix="/v1", tags=["searches"])

add_billed_route(router, "/explorations", explore, ExplorationReply, name="explore")
add_billed_route(router, "/sweeps", sweep, SweepReply, name="sweep")
add_billed_route(router, "/optimizations", optimize, OptimizationReply, name="optimize")
