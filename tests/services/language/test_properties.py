import gc
from datetime import date

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from benchmarks.language import Context, agree, grade, questions
from cfaas.errors import InvalidInput
from cfaas.language import render
from cfaas.language.lexicon import WORDS
from cfaas.language.numerals import spellings
from cfaas.language.vocabulary import _VOCABULARIES, vocabulary_of
from cfaas.schemas.question import Question

NAMES = ["solar", "retail", "marketing", "trial", "yearly", "plants"]
# Shrinking a failure takes minutes, and the sentence in the report says enough.
QUICK = settings(max_examples=60, derandomize=True, deadline=None, phases=[Phase.generate])


def numbers(column):
    return st.floats(column.low, column.high).map(lambda value: round(value, 3))


def changes(column):
    if column.levels:
        return st.fixed_dictionaries({"set": st.sampled_from(column.levels)})
    reach = column.high - column.low
    return st.one_of(
        st.fixed_dictionaries({"set": numbers(column)}),
        st.fixed_dictionaries({"shift": st.floats(-reach, reach).map(lambda v: round(v, 3))}),
        st.fixed_dictionaries({"scale": st.integers(0, 3000).map(lambda n: n / 1000)}),
    )


def filters(column):
    if column.kind == "number":
        bounds = st.sampled_from(["gt", "gte", "lt", "lte"])
        return st.dictionaries(bounds, numbers(column), min_size=1, max_size=2)
    one = st.sampled_from(column.levels)
    if column.kind == "binary":
        return one
    chosen = one | st.lists(one, min_size=2, max_size=3, unique=True)
    return chosen | st.fixed_dictionaries({"ne": chosen})


def times(timeline):
    if timeline is None:
        return st.just({})
    if isinstance(timeline.first, int):
        moments, horizons = st.integers(timeline.first, timeline.last), st.integers(1, 9)
    else:
        first, last = (date.fromisoformat(end[:10]) for end in (timeline.first, timeline.last))
        moments = st.dates(first, last).map(str)
        horizons = st.integers(1, 9) | st.sampled_from(["24h", "10d", "4w", "3mo", "1y"])
    ends = st.lists(moments, min_size=2, max_size=2).map(sorted)
    sides = st.sampled_from([("start",), ("end",), ("start", "end")])
    windows = st.builds(lambda names, moments: dict(zip(names, moments, strict=False)), sides, ends)
    return st.just({}) | st.builds(dict, window=windows) | st.builds(dict, horizon=horizons)


@st.composite
def structured(draw, context):
    spec, columns, timeline = (
        context.catalog.spec,
        context.catalog.columns,
        context.catalog.timeline,
    )

    def some(names, **sizes):
        return draw(st.lists(st.sampled_from(names), unique=True, **sizes))

    inputs = spec.named("lever", "condition")
    changed = some(inputs, min_size=1, max_size=3)
    choosable = sorted({*inputs, *spec.named("label"), *spec.entities})
    groups = [name for name in choosable if columns[name].levels]
    is_dated = timeline is not None and isinstance(timeline.first, str)
    fields = {
        "outcome": draw(st.none() | st.sampled_from(spec.named("outcome"))),
        "intervention": {name: draw(changes(columns[name])) for name in changed},
        "versus": {name: draw(changes(columns[name])) for name in some(changed, max_size=2)},
        "where": {name: draw(filters(columns[name])) for name in some(choosable, max_size=2)},
        "without": some([anchor.name for anchor in context.anchors], max_size=2),
        "aggregate": draw(st.sampled_from([None, "mean", "sum"])),
        "group_by": some(groups, max_size=2),
        "every": draw(st.sampled_from([None, "1d", "2w", "1mo", "3mo"])) if is_dated else None,
        **draw(times(timeline)),
    }
    return {name: value for name, value in fields.items() if value}


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("name", NAMES)
@QUICK
@given(data=st.data())
def test_a_rendered_question_parses_back_to_itself(known, name, language, data):
    context = known[name]
    fields = data.draw(structured(context))
    words = render(Question(business_context="c", **fields), context.catalog, language)
    result, said = grade(context, words, fields)
    assert result == "understood", f"{words} {said}"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_labelled_question_survives_rendering(known, language):
    for row in (row for row in questions() if row["expected"]):
        context, question = known[row["context"]], Question(business_context="c", **row["expected"])
        words = render(question, context.catalog, language)
        assert agree(context.read(words), row["expected"]), words


def read_or_refuse(context, query):
    try:
        assert context.read(query).query is None
    except InvalidInput as refusal:
        assert refusal.code == "unclear_query"
        assert isinstance(refusal.extra["part"], str)


@settings(QUICK, max_examples=200)
@given(st.text(max_size=1000) | st.binary(max_size=1000).map(lambda data: data.decode("latin-1")))
def test_any_text_is_read_or_refused(known, text):
    read_or_refuse(known["retail"], text)


@pytest.mark.parametrize("name", NAMES)
@QUICK
@given(random=st.randoms(use_true_random=True))
def test_any_order_of_known_words_is_read_or_refused(known, name, random):
    by_meaning = {senses: word for word, senses in WORDS.entries.items()}
    own = list(vocabulary_of(known[name].catalog).words.entries)
    figures = ["0", "5", "10%", "2024", "1e99", "-3", "2024-03-05", "9999-12-31", "3月", "八折"]
    for _ in range(6):
        pools = random.choices([list(by_meaning.values()), own, figures], k=random.randint(1, 7))
        read_or_refuse(known[name], " ".join(map(random.choice, pools)))


@pytest.mark.parametrize("piece", ["1", "一", "price ", "S01, ", "not ", "up 1% and ", "㎯", "a-"])
def test_the_longest_query_is_read_or_refused(known, piece):
    read_or_refuse(known["retail"], (piece * 1000)[:1000])


def test_an_unknown_word_anywhere_refuses_the_query(known):
    for row in questions()[::4]:
        words = row["query"].split(" ")
        for place in range(len(words) + 1):
            with pytest.raises(InvalidInput):
                known[row["context"]].read(" ".join([*words[:place], "loyal", *words[place:]]))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("十五", 15),
        ("二十", 20),
        ("一百零五", 105),
        ("两百五", 250),
        ("一千零二十", 1020),
        ("十二万三千", 123_000),
        ("一亿两千万", 120_000_000),
        ("三十二点五", 32.5),
        ("零点九八", 0.98),
        ("一点五万", 15_000),
        ("1.5万", 15_000),
        ("3万5", 35_000),
        ("1万5000", 15_000),
        ("12,345.5", 12_345.5),
    ],
)
def test_numerals(text, value):
    assert (len(text), [("NUMBER", pytest.approx(value))]) in list(spellings(text, 0))


def test_a_vocabulary_is_built_once_and_freed_with_its_catalog(known):
    context = Context(known["retail"].catalog.model_copy(), [])
    address = id(context.catalog)
    assert vocabulary_of(context.catalog) is vocabulary_of(context.catalog)
    del context
    gc.collect()
    assert address not in _VOCABULARIES
