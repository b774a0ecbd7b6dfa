"""A learned mechanism, laid over a table that has gained a few rows."""

from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.mechanisms.families import Designer, Input, values_of
from cfaas_compute.mechanisms.final import scores
from cfaas_compute.mechanisms.study import Bench, Study, chunks
from cfaas_compute.model import Mechanism

WORSE = 1.5
"""A mechanism no longer holds once it misses new rows by this many times the usual variance."""
COMPARED_RUNS = 20


def extend_mechanism(mechanism: Mechanism, study: Study, places: Ints) -> Mechanism | None:
    """Its rows are now at `places`. None if it explains the others clearly worse.

    `study` has the mechanism's inputs. Only the background is fitted, for the new rows' scores.
    """
    is_new = np.ones(len(study.target.values), bool)
    is_new[places] = False
    explained = np.empty(len(is_new))
    explained[places] = mechanism.explained[: len(places)]
    for rows in chunks(np.flatnonzero(is_new)):
        explained[rows] = mechanism.point(values_of(study.inputs, rows))[:, 0]

    score = _with_background(mechanism, study, explained)
    squares = (study.target.values - mechanism.link.mean(score))[study.rows] ** 2
    if not _alike(squares[~is_new[study.rows]], squares[is_new[study.rows]]):
        return None
    score[places] = mechanism.score[: len(places)]
    return replace(mechanism, explained=explained, score=score)


def _with_background(mechanism: Mechanism, study: Study, explained: Floats) -> Floats:
    link, inputs = mechanism.link, [Input("explained", explained, is_lever=True)]
    precision = np.full(len(explained), link.scale**-2)
    study = replace(study, inputs=inputs, target=replace(study.target, precision=precision))
    sample = study.sample()
    designer = Designer(inputs, sample)
    bench = Bench(study, sample, designer.basis, link)
    return scores(bench, [bench.fit(designer.linear())], np.ones(1))[1]


def _alike(earlier: Floats, new: Floats) -> bool:
    """Few rows miss by much now and then, so they are held against earlier runs of as many."""
    if not len(new):
        return True
    count = min(len(earlier) // len(new), COMPARED_RUNS)
    runs = earlier[len(earlier) - count * len(new) :].reshape(count, len(new)).mean(axis=1)
    return bool(new.mean() <= max(WORSE * earlier.mean(), runs.max(initial=0)))
