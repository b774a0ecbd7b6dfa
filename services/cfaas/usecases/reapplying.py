"""Applies to a restored store the revocations and erasures that came after its backup."""

from contextlib import suppress
from datetime import UTC, datetime

from cfaas.errors import CfaasError
from cfaas.runtime.erasing import Fingerprint, erase_again
from cfaas.runtime.redaction import redactor
from cfaas.usecases.anchors import erase_anchor
from cfaas_tenants import Erasure, Missing, Store, TenantStore


def reapply(replaced: Store, restored: Store) -> list[str]:
    """`replaced` is the store that the backup replaces. Returns what people must know, in lines."""
    revoked = 0
    for key in replaced.revoked_keys():
        with suppress(Missing):
            restored.tenant(key.tenant_id).keys.revoke(key.id)
            revoked += 1
    known, erased, doubts = {erasure.id for erasure in restored.erasures()}, 0, []
    for erasure in (one for one in replaced.erasures() if one.id not in known):
        try:
            erased += _again(
                erasure, replaced.tenant(erasure.tenant_id), restored.tenant(erasure.tenant_id)
            )
        except Missing:
            continue  # The backup does not have it, or the whole tenant was erased later.
        except CfaasError as cause:
            when = datetime.fromtimestamp(erasure.requested_at, UTC).isoformat(timespec="seconds")
            doubts.append(
                f"The erasure {erasure.id} of {when} could not be applied again. {cause.detail} Ask"
                f" the tenant {erasure.tenant_id} to repeat it."
            )
    for erasure in restored.unfinished_erasures():
        restored.tenant(erasure.tenant_id).erasures.finish(erasure, redactor)
    seen = {tenant.id for tenant in replaced.each_tenant()}
    doubts += [
        f"What {tenant.id} revoked or erased since the backup cannot be known. Repeat it."
        for tenant in restored.each_tenant()
        if tenant.id not in seen
    ]
    return [
        f"Applied again since the backup: {revoked} revocations and {erased} erasures.",
        *doubts,
    ]


def _again(erasure: Erasure, replaced: TenantStore, restored: TenantStore) -> bool:
    if erasure.scope == "tenant":
        return bool(restored.delete())
    context = restored.contexts.get(erasure.context_id or "")
    if erasure.scope == "context":
        return bool(restored.contexts.delete(context))
    if erasure.scope == "rows" and not context.table_version:
        return False
    if (fingerprint := replaced.erasures.fingerprint(erasure)) is None:
        raise CfaasError("An earlier release made it, and kept nothing by which to find its data.")
    if erasure.scope == "rows":
        return bool(erase_again(restored, context, Fingerprint.model_validate(fingerprint)))
    if not restored.anchors.current(context.id, [fingerprint]):
        return False
    return bool(erase_anchor(restored, context, fingerprint, None, None))
