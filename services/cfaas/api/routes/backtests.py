"""Backtests."""

from typing import Annotated

from fastapi import APIRouter, Response

from cfaas.api.billing import BilledCall, paid
from cfaas.api.inputs import document
from cfaas.schemas.backtests import Backtest, BacktestReply
from cfaas.usecases import backtests

router = APIRouter(prefix="/v1/backtests", tags=["forecasts"])


@router.post("", response_model=BacktestReply)
async def backtest(call: BilledCall, asked: Annotated[Backtest, document(Backtest)]) -> Response:
    """Refit at past origins, and compare each forecast with what happened."""
    return paid(await backtests.backtest(call, asked))
