"""A memory with no store, which lives as long as one process, for `cfaas ask`."""

from collections.abc import Callable, Sequence
from itertools import count

import polars as pl

from cfaas import engine
from cfaas.memory.anchor import Anchor, Meanings
from cfaas.memory.checking import check_claim
from cfaas.memory.editing import declare
from cfaas.memory.recall import Memory
from cfaas.memory.settling import Fit, settle
from cfaas.memory.tombstones import Graveyard
from cfaas.memory.writing import Briefing
from cfaas.schemas.anchors import Declaration
from cfaas.schemas.spec import Spec


def fit_remembering(
    spec: Spec,
    table: pl.DataFrame,
    declarations: Sequence[Declaration] = (),
    progress: Callable[[float, str], None] | None = None,
) -> tuple[engine.Fitted, Memory]:
    """A model, and a memory of the declared events and those that its fit detected."""
    ids, graveyard = (f"anc_{number:06x}" for number in count(1)), Graveyard("", spec.entities)
    meanings, anchors = Meanings(spec), dict[str, Anchor]()
    for declaration in declarations:
        anchor = declare(declaration, next(ids), "local")
        check_claim(anchor, spec, None)
        anchors[anchor.id] = meanings.stamped(anchor)
    declared = list(anchors.values())
    briefing = Briefing.of(declared, graveyard, spec, table, ids.__next__)
    fitted = engine.fit_model(spec, table, progress, memory=briefing)
    if fit := Fit.of(fitted):
        for anchor in declared:
            check_claim(anchor, spec, fit.atlas)
        anchors |= {anchor.id: anchor for anchor in settle(declared, fit, spec, graveyard, {})}
    return fitted, Memory(0, list(anchors.values()), spec, fit)
