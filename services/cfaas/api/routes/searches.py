"""Explorations, sweeps, optimizations and contributions."""

from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.billing import BilledCall, paid
from cfaas.api.inputs import document
from cfaas.schemas.searches import (
    Contributions,
    ContributionsReply,
    Exploration,
    ExplorationReply,
    Optimization,
    OptimizationReply,
    Sweep,
    SweepReply,
)
from cfaas.usecases import searches

router = APIRouter(prefix="/v1", tags=["searches"])


@router.post("/explorations", response_model=ExplorationReply)
async def explore(
    call: BilledCall, asked: Annotated[Exploration, document(Exploration)]
) -> Response:
    """Try each lever at a low, the current and a high level, and rank the answers."""
    return paid(await searches.explore(call, asked))


@router.post("/sweeps", response_model=SweepReply)
async def sweep(call: BilledCall, asked: Annotated[Sweep, document(Sweep)]) -> Response:
    """Answer every combination of some changes to levers."""
    return paid(await searches.sweep(call, asked))


@router.post("/optimizations", response_model=OptimizationReply)
async def optimize(
    call: BilledCall, asked: Annotated[Optimization, document(Optimization)]
) -> Response:
    """Find the settings of some levers that best meet a goal."""
    return paid(await searches.optimize(call, asked))


@router.post("/contributions", response_model=ContributionsReply)
async def contributions(
    call: BilledCall, asked: Annotated[Contributions, document(Contributions)]
) -> Response:
    """Each lever's elasticity, and each amount's contribution, ROI and marginal ROI."""
    return paid(await searches.contribute(call, asked))
