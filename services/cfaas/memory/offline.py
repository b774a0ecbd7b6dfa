"""A memory with no store, which lives as long as one process, for `cfaas ask`."""

from collections.abc import Callable, Sequence
from itertools import count

import polars as pl

from cfaas import engine
from cfaas.memory.admission import MemoryEventSource
from cfaas.memory.anchor import Anchor, Meanings
from cfaas.memory.editing import declare
from cfaas.memory.reconcile import FitResult, reconcile
from cfaas.memory.retrieval import Memory
from cfaas.memory.tombstones import Tombstones
from cfaas.memory.validation import check_declared
from cfaas.schemas.anchors import Declaration
from cfaas.schemas.spec import Spec


def fit_remembering(
    spec: Spec,
    table: pl.DataFrame,
    declarations: Sequence[Declaration] = (),
    progress: Callable[[float, str], None] | None = None,
) -> tuple[engine.Fitted, Memory]:
    """A model, and a memory of the declared events and those that its fit detected."""
    ids, tombstones = (f"anc_{number:06x}" for number in count(1)), Tombstones("", spec.entities)
    meanings, anchors = Meanings(spec), dict[str, Anchor]()
    for declaration in declarations:
        anchor = declare(declaration, next(ids), "local")
        check_declared(anchor, spec, None)
        anchors[anchor.id] = meanings.stamped(anchor)
    declared = list(anchors.values())
    source = MemoryEventSource.of(declared, tombstones, spec, table, ids.__next__)
    fitted = engine.fit_model(spec, table, progress, memory=source)
    if fit := FitResult.of(fitted):
        for anchor in declared:
            check_declared(anchor, spec, fit.locator)
        anchors |= {anchor.id: anchor for anchor in reconcile(declared, fit, spec, tombstones, {})}
    return fitted, Memory(0, list(anchors.values()), spec, fit)
