"""What is read gives the true answer."""

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit, read
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fit.specifying import Specifier
from cfaas.engine.frame import read_frame
from cfaas.errors import InvalidInput
from cfaas.memory.offline import fit_remembering
from cfaas.schemas.question import Question
from cfaas.tables import read_table
from cfaas.usecases.questions import answer_here
from tests.support.file_forms import FORMS, SPEC

QUESTION = Question.model_validate(
    {
        "business_context": "shop",
        "intervention": {"price": {"shift": -0.2}},
        "where": {"store": "A"},
        "window": {"start": "2024-03-01", "end": "2024-03-10"},
    }
)


def test_clean_file_gives_the_true_answer():
    table = read_table(FORMS["clean"], SPEC).table
    found = answer_here(*fit_remembering(SPEC, table), QUESTION)
    assert found.rows == 10
    assert found.delta == pytest.approx(10 * 0.2 * 900, rel=0.1)


def test_a_log_with_worded_outcomes_and_odd_names_is_answered_rightly():
    rng = np.random.default_rng(1)
    day = np.repeat(np.arange(60), 20)
    called, price = (rng.random(60) < 0.5)[day], rng.uniform(4, 6, len(day))
    leaves = rng.random(len(day)) < 0.5 - 0.3 * called + rng.normal(0, 0.1, 60)[day]
    columns = {
        "^t$": day,
        "*": ["phone" if one else None for one in called],
        "price": np.where(rng.random(len(day)) < 0.1, np.nan, price),
        "a": rng.random(len(day)),
        "b": rng.random(len(day)),
        "status": np.where(leaves, "Churned", "Stayed"),
    }
    variables = {
        "*": {"role": "lever", "blank": "none"},
        "price": {"role": "lever"},
        "status": {"role": "outcome", "positive": "Churned"},
    } | {name: {"role": "condition", "guessed": True} for name in "ab"}
    spec = {"time": "^t$", "transactions": True, "variables": variables}
    fitted = fit(spec, pl.DataFrame(columns))
    found = ask(fitted, intervention={"*": "phone"}, versus={"*": "none"})
    assert found.interval[0] < -0.3 < found.interval[1] < 0
    assert found.summary.startswith("The share of rows where status is Churned would fall")
    assert "price is unknown on" in ask(fitted, intervention={"price": 5}).warnings[0].detail
    assert "Make a a lever" in ask(fitted, intervention={"a": 0.5}).summary
    with pytest.raises(InvalidInput, match="cannot be forecast"):
        ask(fitted, horizon=2)


def test_a_declared_cluster_reaches_the_fit():
    data = b"t,class,y\n" + b"".join(b"%d,c%d,%d\n" % (n, n % 3, n % 7) for n in range(12))
    spec, table = read({"cluster": "class", "variables": {"y": {"role": "outcome"}}}, data)
    learner = Learner(*read_frame(spec, table))
    specifier = Specifier(learner.frame, learner.observations, learner.included, map)
    (groups,) = specifier._groups("y")
    assert (groups.name, groups.kind) == ("class", "declared")
    assert np.bincount(groups.codes).tolist() == [4, 4, 4]
