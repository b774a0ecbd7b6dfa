"""The zip of a model's graph, its manifest and its gate. One model always gives the same bytes."""

import hashlib
import io
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from cfaas.engine.export import describing
from cfaas.engine.export.checking import CANDIDATES, Converted, Feeds, check_precision, made_up
from cfaas.engine.export.preparing import Preparation
from cfaas.engine.export.refusals import unexportable
from cfaas.engine.fitted import Fitted
from cfaas.messages import say, translate
from cfaas.schemas.answer import Language
from cfaas.schemas.exports import ExportedGraph, Manifest
from cfaas_compute.export.convert import convert_gate, convert_model
from cfaas_compute.export.graph import OPSET, ROWS
from cfaas_compute.export.primitives import Untranslatable
from cfaas_compute.gate import Gate, tune
from cfaas_compute.gate.features import FEATURES, KINDS


def export_model(
    fitted: Fitted, context: str, version: int, language: Language = "en", data_version: int = 0
) -> bytes:
    prepared, files = Preparation(fitted), dict[str, bytes]()

    def stored(file: str, converted: Converted, feeds: Feeds) -> dict[str, Any]:
        files[file] = converted.model.SerializeToString()
        return {
            "file": file,
            "sha256": hashlib.sha256(files[file]).hexdigest(),
            "opset": OPSET,
            "inputs": {its.name: [ROWS, *its.shape[1:]] for its in converted.graph.inputs},
            "outputs": {name: [ROWS, *its.shape[1:]] for name, its in converted.outputs.items()},
            "self_check": converted.self_check(feeds),
        }

    try:
        converted = Converted(*convert_model(prepared.portable))
    except Untranslatable as primitive:
        cause = say(
            "It needs the operation '{name}', which has no translation.", name=str(primitive)
        )
        raise unexportable(context, cause) from None
    check_precision(prepared, converted)
    graph, gate = stored("model.onnx", converted, made_up(prepared, converted)), _gate(fitted)
    manifest = Manifest(
        **graph,
        business_context=context,
        model_version=version,
        data_version=data_version,
        time=prepared.timeline.described(),
        recorded=describing.recorded_columns(prepared),
        changed=describing.changed_columns(prepared),
        outcomes=describing.outcome_columns(prepared),
        weight=fitted.spec.weight,
        constraints=list(fitted.constraints),
        withheld=[translate(text, language) for text in prepared.withholder.withheld],
        notes=[translate(text, language) for text in describing.notes_on(prepared)],
        gate=ExportedGraph(**stored("gate.onnx", *gate)) if gate else None,
    )
    files["manifest.json"] = manifest.model_dump_json(indent=1).encode()
    with ZipFile(zipped := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            entry = ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, ZIP_DEFLATED)
    return zipped.getvalue()


def _gate(fitted: Fitted) -> tuple[Converted, Feeds] | None:
    """As this context has tuned it, where it has had detected events to weigh."""
    if not fitted.gate_in_use or fitted.fitted_events.declared.all():
        return None
    record, experience = fitted.fitted_events.gating.record, fitted.fitted_events.gating.experience
    offsets = tune(experience + (record.evidence if record else 0))
    rng = np.random.default_rng(0)
    features = rng.normal(size=(CANDIDATES, FEATURES)).round(2)
    features[:, 1 : 1 + len(KINDS)] = np.eye(len(KINDS))[rng.integers(len(KINDS), size=CANDIDATES)]
    converted = convert_gate(Gate.shipped(), offsets, not (record and record.harms))
    return Converted(*converted), {"features": features}
