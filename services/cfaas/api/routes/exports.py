"""A fitted model, as files for a device."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from cfaas.api.billing import BilledCall, receipt_headers
from cfaas.api.callers import Admin
from cfaas.api.inputs import ContextName
from cfaas.api.openapi import FILE
from cfaas.schemas.exports import Format
from cfaas.usecases import exports

router = APIRouter(prefix="/v1/contexts/{name}", tags=["models"])

ZIP = "application/zip"
_ARCHIVE: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "`model.onnx`, `manifest.json`, and `gate.onnx` if events were detected.",
        "content": {ZIP: {"schema": FILE}},
    }
}


@router.get("/export", response_class=Response, responses=_ARCHIVE)
async def export_model(
    _: Admin,
    call: BilledCall,
    name: ContextName,
    format: Annotated[Format, Query(openapi_examples={"onnx": {"value": "onnx"}})] = "onnx",
) -> Response:
    """The model as ONNX, to answer what-if questions with no server. No erasure reaches a copy."""
    archive, receipt = await exports.export(call, name, format)
    saved_as = f'attachment; filename="model-{receipt.reply["model_version"]}.zip"'
    headers = {"Content-Disposition": saved_as, "Cache-Control": "no-store"}
    return Response(archive, headers=headers | receipt_headers(receipt), media_type=ZIP)
