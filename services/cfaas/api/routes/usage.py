"""A tenant's credits."""

from fastapi import APIRouter, Response

from cfaas.api.billing import rate_limit
from cfaas.api.callers import Viewer
from cfaas.schemas.accounts import Usage
from cfaas.usecases import accounts

router = APIRouter(prefix="/v1/usage", tags=["credits"])


@router.get("")
def get_usage(caller: Viewer, response: Response) -> Usage:
    """The balance, the plan and totals."""
    usage = accounts.usage(caller)
    response.headers.update(rate_limit(usage.plan, usage.balance))
    return usage
