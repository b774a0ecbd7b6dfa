"""Every way of saving a table gives the clean file's answer, which is the true one."""

import pytest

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


@pytest.fixture(scope="module")
def answer():
    """A file's figures. Each distinct table is fitted once."""
    figures = {}

    def of(data):
        table = read_table(data, SPEC).table
        key = repr(table.schema), table.write_csv()
        if key not in figures:
            found = answer_here(*fit_remembering(SPEC, table), QUESTION)
            figures[key] = found.rows, found.baseline, found.delta, found.interval
        return figures[key]

    return of


def test_clean_file_gives_the_true_answer(answer):
    rows, _, delta, _ = answer(FORMS["clean"])
    assert rows == 10
    assert delta == pytest.approx(10 * 0.2 * 900, rel=0.1)


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_answer(answer, form):
    assert answer(FORMS[form]) == answer(FORMS["clean"])
