"""Reports."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Response

from cfaas.api.callers import CurrentService, Viewer
from cfaas.api.inputs import document
from cfaas.api.openapi import FILE
from cfaas.schemas.scenarios import NewReport
from cfaas.usecases.reporting import make_report

MEDIA_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "html": "text/html",
}
_FILES = {media_type: {"schema": FILE} for media_type in MEDIA_TYPES.values()}

router = APIRouter(prefix="/v1/reports", tags=["scenarios"])


@router.post("", response_class=Response, responses={200: {"content": _FILES}})
async def report(
    caller: Viewer, service: CurrentService, asked: Annotated[NewReport, document(NewReport)]
) -> Response:
    """Saved scenarios as an Excel workbook, or as one page that needs nothing else."""
    file = await make_report(service, caller, asked)
    name = quote(f"{asked.title or asked.business_context}.{asked.format}", safe="")
    saved_as = f"attachment; filename=report.{asked.format}; filename*=UTF-8''{name}"
    return Response(file, 200, {"Content-Disposition": saved_as}, MEDIA_TYPES[asked.format])
