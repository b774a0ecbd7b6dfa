"""A search's way: priced on a Gateway, run and written out on an Estimator, and charged as one."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from cfaas import engine, telemetry
from cfaas.engine import searches
from cfaas.engine.answer.sentences import IN_SAFE_SCOPE, SCOPE_NARROWED
from cfaas.engine.ports import EventWeights
from cfaas.errors import InvalidInput
from cfaas.messages import say, translate
from cfaas.schemas.answer import Caution, Finding, Language
from cfaas.schemas.searches import (
    Contributions,
    Exploration,
    Optimization,
    Search,
    Searched,
    Sweep,
    Swept,
    question_of,
)
from cfaas.usecases.billing import Charge, Order, Reply, billed
from cfaas.usecases.pricing import exploring
from cfaas.usecases.questions import add_citations, read_within_budget
from cfaas_budget import Deadline, Work, quote
from cfaas_compute.scm.counterfactual import Stop

SEARCH_SECONDS = 60
"""The longest that a search may take, waiting included."""
HURRY_SECONDS = 30
"""A search that can end early does so after this long, or after its own `deadline_ms`."""
SCENARIO_CELLS = 100_000
"""A scenario's interval and wording take as long as this many of its rows."""
PART_CELLS = 10_000_000
"""A part of a sweep has at least this much work, about a third of a second, to repay its hop."""


@dataclass(frozen=True, slots=True)
class Written:
    """A thousand answers take long to unpickle, so a Gateway gets them as plain values."""

    reply: Reply
    work: Work


@dataclass(frozen=True, slots=True)
class Searching:
    """An Estimator's task. `head` is what the Gateway already knows of the reply."""

    schema: type[Search]
    head: Searched
    language: Language
    memory: EventWeights | None
    work: Work
    skipped: tuple[str, ...] = ()
    narrowed: bool = False
    places: range | None = None
    """The part of a sweep that it works out. None is the whole."""

    def __call__(self, fitted: engine.Fitted, should_stop: Stop) -> Written:
        asked = self.schema.model_validate(self.head.interpreted)
        resolve = partial(engine.resolve, fitted, language=self.language, memory=self.memory)
        start = searches.starting_plan(question_of(asked), resolve)
        hurry = Deadline.after(min((asked.deadline_ms or 1e9) / 1000, HURRY_SECONDS)).passed
        if isinstance(asked, Sweep):
            found, work = self._sweep(asked, start, should_stop)
        elif isinstance(asked, Optimization):
            found, work = self._optimize(asked, start, hurry, should_stop)
        elif isinstance(asked, Contributions):
            found, work = searches.contribute(start, asked.levers or [], should_stop), self.work
        else:
            found, work = self._explore(asked, start, hurry, should_stop)
        found.interpreted = self.head.interpreted | found.interpreted
        found.anchors, found.warnings = self.head.anchors, self.head.warnings + found.warnings
        return Written(found.model_dump(mode="json"), work)

    def _sweep(
        self, asked: Sweep, start: engine.ResolvedQuestion, should_stop: Stop
    ) -> tuple[Searched, Work]:
        findings = searches.sweep(searches.Grid.read(start, asked.grid), should_stop, self.places)
        self._pass_on_warnings(findings)
        return Swept(interpreted={}, scenarios=findings), self.work

    def _optimize(
        self, asked: Optimization, start: engine.ResolvedQuestion, hurry: Stop, should_stop: Stop
    ) -> tuple[Searched, Work]:
        problem = searches.SearchProblem.read(start, asked)
        if asked.per:
            grouped = searches.GroupedProblem.read(problem, asked)
            found = searches.optimize_groups(grouped, self.work.steps, hurry, should_stop)
        else:
            found = searches.optimize(problem, self.work.steps, hurry, should_stop)
        self._pass_on_warnings([found.answer] if found.answer else [])
        return found, replace(self.work, steps=found.steps)

    def _explore(
        self, asked: Exploration, start: engine.ResolvedQuestion, hurry: Stop, should_stop: Stop
    ) -> tuple[Searched, Work]:
        levers = asked.levers or []
        found = searches.explore(start, levers, asked.goal, hurry, should_stop, asked.points)
        self._pass_on_warnings([*found.scenarios])
        tried = [lever for lever in levers if lever not in found.skipped]
        found.interpreted, found.skipped = {"levers": tried}, [*found.skipped, *self.skipped]
        return found, exploring(start, tried, asked.points)

    def _pass_on_warnings(self, findings: list[Finding]) -> None:
        """An answer may be read alone, so it repeats what holds for the whole search."""
        for finding in findings if self.head.warnings else ():
            finding.warnings = [*finding.warnings, *self.head.warnings]
            if self.narrowed:
                finding.summary = translate(
                    say(IN_SAFE_SCOPE, summary=finding.summary), self.language
                )


async def _search(order: Order, asked: Search) -> Charge:
    service, model = order.call.service, order.on.model
    # Before it is priced, so that a flood is shed at the cost of reading it.
    with service.searches.place(model.tenant_id) as place:
        task, quoted = await order.calculate(partial(_prepare, order, asked))
        await order.afford(quoted)
        with telemetry.stage("search"):
            try:
                tasks = _split(task, service.settings.estimators)
                parts = await service.on_estimators(model, tasks, SEARCH_SECONDS, place)
            except TimeoutError:
                raise InvalidInput(
                    say(
                        "The search did not end within {search_seconds} s. Use fewer rows or"
                        " scenarios, or send fewer searches at once.",
                        search_seconds=SEARCH_SECONDS,
                    ),
                    code="search_too_slow",
                ) from None
    reply = parts[0].reply
    for part in parts[1:]:
        reply["scenarios"] += part.reply["scenarios"]
    return Charge(min(quote(parts[0].work, order.plan).cost, quoted), reply)


def _prepare(order: Order, asked: Search) -> tuple[Searching, int]:
    """The task, and the most that it may cost."""
    priced = read_within_budget(order, asked)
    head, language = Searched(interpreted=priced.interpreted), priced.resolved.language
    add_citations(order, head, priced.resolved)
    if priced.narrowed:
        head.warnings.append(
            Caution(code="scope_narrowed", detail=priced.resolved.say(SCOPE_NARROWED))
        )
    memory = priced.resolved.memory
    task = Searching(
        type(asked), head, language, memory, priced.work, priced.skipped, priced.narrowed
    )
    return task, priced.quote.cost


def _split(task: Searching, estimators: int) -> list[Searching]:
    """A large sweep, in twice as many parts as Estimators, which Serve then evens out."""
    size = task.work.scenarios
    count = min(size * (task.work.rows + SCENARIO_CELLS) // PART_CELLS, 2 * estimators, size)
    if task.schema is not Sweep or estimators == 1 or count < 2:
        return [task]
    ends = [size * part // count for part in range(count + 1)]
    return [replace(task, places=range(*part)) for part in pairwise(ends)]


contribute = billed("contribution")(_search)
explore = billed("exploration")(_search)
sweep = billed("sweep")(_search)
optimize = billed("optimization")(_search)
