"""An export's way: built where fits run, so that no Gateway is held up, and charged as one."""

import asyncio
import hashlib
from dataclasses import dataclass

from pydantic_core import to_json

from cfaas import engine, telemetry
from cfaas.errors import Conflict, InvalidInput, Unavailable
from cfaas.messages import request_language, say
from cfaas.runtime.access import require_audit_room
from cfaas.runtime.service import Answering
from cfaas.runtime.workers import WorkerLost
from cfaas.schemas.answer import Language
from cfaas.schemas.exports import Format
from cfaas.schemas.question import Question
from cfaas.usecases.billing import Call, Charge, Order, Receipt, billed
from cfaas_compute.scm.counterfactual import Stop


@dataclass(frozen=True, slots=True)
class Exporting:
    """A fit worker's task."""

    context: str
    version: int
    language: Language
    data_version: int

    def __call__(self, fitted: engine.Fitted, should_stop: Stop) -> bytes:
        from cfaas.engine.export import export_model  # A server starts without `onnx`.

        return export_model(fitted, self.context, self.version, self.language, self.data_version)


async def export(call: Call, name: str, format: Format) -> tuple[bytes, Receipt]:
    """The record holds the file's digest. Its commit checks that no erasure came in between."""
    call.body, built = to_json({"business_context": name, "format": format}), dict[str, bytes]()
    require_audit_room(call.caller)

    @billed("export")
    async def work(order: Order, asked: Question) -> Charge:
        await order.afford(cost := order.plan.dimension_credits)
        archive = await _build(call, order.on, language := request_language())
        built[digest := hashlib.sha256(archive).hexdigest()] = archive
        return Charge(cost, {"sha256": digest, "bytes": len(archive), "language": language})

    receipt = await work(call, Question(business_context=name))
    if archive := built.get(receipt.reply["sha256"]):
        return archive, receipt
    # A retry. The file was not stored, but the same model gives it again.
    on = await call.service.answering(call.caller, name)
    archive = await _build(call, on, receipt.reply["language"])
    now = await call.service.answering(call.caller, name)
    # Streamed rows change the file, and leave the model's version as it was.
    is_same = hashlib.sha256(archive).hexdigest() == receipt.reply["sha256"]
    if not is_same or now.model.version != receipt.reply["model_version"]:
        raise Conflict(
            say("The model has changed since this Idempotency-Key was used. Give a new one."),
            code="idempotency_key_reused",
        )
    return archive, receipt


async def _build(call: Call, on: Answering, language: Language) -> bytes:
    service, seconds = call.service, call.caller.plan.max_fit_seconds
    task = Exporting(on.context.name, on.model.version, language, on.model.data_version)
    try:
        with service.backtests.place(on.model.tenant_id) as place, telemetry.stage("export"):
            async with asyncio.timeout(seconds), place.turn():
                return await service.workers.refit(on.model, task)
    except TimeoutError:
        detail = say(
            "The export did not end within the plan's {seconds:g} s. Ask for a higher"
            " 'max_fit_seconds'.",
            seconds=seconds,
        )
        raise InvalidInput(detail, code="fit_too_slow") from None
    except WorkerLost:
        raise Unavailable(say("A worker stopped. Ask again."), retry_after=1) from None
