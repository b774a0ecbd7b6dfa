"""What each tool takes. A field that a route has keeps its type, and is described for a model."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictInt, create_model
from pydantic.fields import FieldInfo

from cfaas.schemas.anchors import AnchorFilter, Declaration
from cfaas.schemas.backtests import Backtest
from cfaas.schemas.common import Document, Name
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Question
from cfaas.schemas.scenarios import NewScenario
from cfaas.schemas.searches import Contributions, Optimization
from cfaas.schemas.targeting import Policy

_Start = Annotated[StrictInt, Field(ge=0)]

_SHARED = {
    "outcome": "An outcome from describe_context. Name it if there are several.",
    "where": 'Rows by their recorded values: {"store": "A"}, {"store": ["A", "B"]} or'
    ' {"age": {"gte": 40}}.',
    "window": 'Rows by date, both ends included: {"start": "2024-01-01", "end": "2024-03-31"}.'
    " Without it or `horizon`, all of history. Dates after the table's last make a forecast.",
    "when": 'Rows by the calendar: {"weekday": ["sat", "sun"]} or {"hour": {"gte": 7, "lte": 9}}.',
    "horizon": 'The future, from the table\'s last time: a number of steps, or "24h", "13w",'
    ' "3mo".',
    "assume": 'In a forecast, values for levers or conditions: {"temp": 20}, or a list with one'
    " for each step.",
    "outlook": "In a forecast, what the other levers do. Default: usual.",
    "aggregate": "How rows are combined. Default: the outcome's own, which describe_context gives.",
    "also": "More outcomes to report under the same change.",
    "language": "Of the result's sentences.",
    "cursor": "The `next_cursor` of the page before.",
}
_ROWS = ("outcome", "where", "window", "when", "language")
_FUTURE = ("horizon", "assume", "outlook")


class InContext(Document):
    business_context: Name = Field(description="A name from list_contexts.")


def _from(
    schema: type[BaseModel], *shared: str, base: type[Document] = InContext, **own: str
) -> type[Document]:
    """Some of a route's fields: those that many tools share, and others with their descriptions."""
    fields: dict[str, Any] = {}
    for name, text in (own | {name: _SHARED[name] for name in shared}).items():
        field = schema.model_fields[name]
        described = FieldInfo.merge_field_infos(field, description=text)
        fields[name] = field.annotation, described
    return create_model(schema.__name__, __base__=base, **fields)


class Describe(InContext):
    column: Name | None = Field(None, description="Only this column, with more of its levels.")
    start: _Start = Field(0, description="With `column`, how many levels to skip.")


class ReadMore(Document):
    id: str = Field(pattern=r"^ans_[0-9a-f]{1,64}$", description="The result's `id`.")
    part: Name = Field(description="The list, as the result's `left_out` names it.")
    start: _Start = Field(description="How many items to skip.")


class _Testing(InContext):
    horizon: StrictInt | str = Field(
        description='How far ahead each forecast looks: a number of steps, or "13w", "3mo".'
    )


class _Saving(InContext):
    tool: Literal["what_if", "explain", "contributions", "optimize", "target", "backtest"] = Field(
        description="The tool whose question this is."
    )


LIST_CONTEXTS = _from(AnchorFilter, "cursor", base=Document)
WHAT_IF = _from(
    Question,
    *_ROWS,
    *_FUTURE,
    "aggregate",
    "also",
    intervention="Each lever's or condition's change. `set`, `shift` and `scale` act on EACH ROW:"
    ' {"price": {"scale": 1.05}} is 5% more, and {"tv": {"set": 0}} is off. For a sum over all'
    ' the rows, such as "$2M next quarter", use `set_total` or `shift_total`. To move money:'
    ' {"mail": {"shift_total": -500}, "tv": {"shift_total": 500}}. A change may have its own'
    " `where` or `window`. Leave it out for a plain forecast, or for a recorded total.",
    versus="Another intervention to compare with, in place of what happened or is expected.",
    without="Ids from list_events, to ask what would have been had they not happened.",
    group_by="Columns to break the result down by.",
    every='A time bucket to break the result down by: "1d", "1w", "1mo", "3mo" or "1y".',
    within="For an outcome that ends its entity, such as churn: whether it happens within this"
    " many steps, or this duration, of the entity's start.",
    negligible="A delta too small to matter. Give it to ask whether a change does nothing.",
)
EXPLAIN = _from(
    Explanation,
    "outcome",
    "where",
    "when",
    "language",
    window='The dates to explain, both ends included: {"start": "2024-03-01", "end":'
    ' "2024-03-31"}.',
    aggregate="sum or mean. Default: the outcome's own.",
    against='The rows to compare with, such as {"window": {...}} for the year before. Default:'
    " what is usual for these rows at that time of year.",
    answer="In place of all the rest: the `id` of an earlier forecast, to ask why it missed.",
)
CONTRIBUTIONS = _from(
    Contributions, *_ROWS, *_FUTURE, levers="Default: all that reach the outcome."
)
OPTIMIZE = _from(
    Optimization,
    *_ROWS,
    *_FUTURE,
    "aggregate",
    "also",
    levers="The levers to choose settings for.",
    goal='"max", "min", or {"target": 500} for the outcome to reach a figure.',
    vary="What a setting is. total: each lever's sum over the rows, for sharing out a budget."
    " scale or shift: a change to each row's own value, as for prices that differ. set: one"
    " value for all the rows.",
    budget="With vary=total, the most that the totals may add up to. Without it, there is no cap.",
    max_change="How far each lever may move, as a share of its baseline: 0.2 is 20%.",
    per='Columns whose groups each get their own settings, such as ["product"] for a price list.',
    constraints='Formulas that must hold, such as "price >= cost * 1.1" or "sum(tv) <= 5000".',
    extrapolate="Allow settings for which history has no data. Use it only if the user asks.",
)
TARGET = _from(
    Policy,
    *_ROWS,
    lever="The lever to assign, such as an offer.",
    options="Its values to choose among. The first is what a row gets by default. Default: its"
    " levels.",
    capacity="The most rows that may get another option than the first.",
    using="The columns that rules may test. Default: the outcome's conditions.",
    depth="The most columns that one rule tests, from 1 to 5.",
    goal="Whether the outcome should be high or low.",
)
BACKTEST = _from(
    Backtest,
    "outcome",
    "where",
    "language",
    base=_Testing,
    origins="How many past dates to forecast from. Each needs a fit of its own.",
    known="Use the levers and conditions that came, to test the model apart from guessing them.",
)
LIST_EVENTS = _from(
    AnchorFilter,
    "cursor",
    state="Default: all. Only active events count in answers.",
    origin="Declared by a person, or detected in the data. Default: both.",
)
DECLARE_EVENT = _from(
    Declaration,
    name="What happened, in a few words.",
    start="Its first date or time, past or future.",
    end="Its last. Without it a spike lasts one step, and the other shapes go on.",
    shape="spike: only while it lasts. decay: it fades. shift: a new level. ramp: it grows."
    " Left out, it is estimated.",
    where='The rows that it touched, such as {"store": "A"}. Default: all.',
    outcome="The outcome that it touched. Default: all.",
    type="A kind, such as strike. Events of one type share their evidence.",
    note="Anything else that the user said of it.",
)
SAVE_SCENARIO = _from(
    NewScenario,
    base=_Saving,
    name="What the user will know it by.",
    request="That tool's arguments.",
    note="Why it matters.",
)
