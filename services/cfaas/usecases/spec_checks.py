"""Whether a spec would be taken, for an editor that asks as a person types."""

from functools import partial
from io import BytesIO

from cfaas.errors import InvalidInput
from cfaas.messages import translate
from cfaas.runtime.access import Caller
from cfaas.runtime.service import Service
from cfaas.schemas.draft import SpecCheck
from cfaas.schemas.parsing import parse_spec
from cfaas.schemas.problem import Fault


async def check_spec(service: Service, caller: Caller, text: bytes) -> SpecCheck:
    """A fault is the reply and no refusal, so half-typed formulas stay out of the audit trail."""
    try:
        await service.chore(caller, partial(service.sandbox.run, parse_spec, BytesIO(text)))
    except InvalidInput as refusal:
        whole = {"pointer": refusal.pointer or "", "detail": refusal.detail}
        faults = refusal.extra.get("errors") or [whole]
        errors = [Fault(pointer=one["pointer"], detail=translate(one["detail"])) for one in faults]
        return SpecCheck(errors=errors)
    return SpecCheck(errors=[])
