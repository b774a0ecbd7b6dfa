"""The clean file, which every other form is read as, gives the true answer."""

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


def test_clean_file_gives_the_true_answer():
    table = read_table(FORMS["clean"], SPEC).table
    found = answer_here(*fit_remembering(SPEC, table), QUESTION)
    assert found.rows == 10
    assert found.delta == pytest.approx(10 * 0.2 * 900, rel=0.1)
