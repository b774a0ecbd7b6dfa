"""Reports of saved scenarios. They are free, since nothing is run, and each is audited."""

from contextlib import suppress
from datetime import UTC, datetime

from cfaas import reports, telemetry
from cfaas.errors import CfaasError, Conflict, InvalidInput
from cfaas.language import restate
from cfaas.messages import SENTENCES, Language, prefer, request_language, say
from cfaas.runtime.access import Caller
from cfaas.runtime.lookup import find_context
from cfaas.runtime.service import Answering, Service
from cfaas.schemas.scenarios import NewReport, ScenarioInfo
from cfaas.usecases import scenarios

WRITERS = {"xlsx": reports.as_workbook, "html": reports.as_page}


async def make_report(service: Service, caller: Caller, asked: NewReport) -> bytes:
    prefer(language := asked.language or request_language())
    name, store, answering = asked.business_context, caller.store, None
    if len(set(asked.scenarios)) < len(asked.scenarios):
        raise InvalidInput(say("Name each scenario once."), pointer="/scenarios")
    with suppress(Conflict):  # With no model, a question keeps the words that it was run in.
        answering = await service.answering(caller, name)

    def write() -> bytes:
        context = find_context(store, name)
        found = [scenarios.get(caller, name, its) for its in asked.scenarios]
        chapters = [_chapter(scenario, asked, answering, language) for scenario in found]
        report = reports.Report(asked.title or name, name, datetime.now(UTC), language, chapters)
        with telemetry.stage("report") as span:
            span.set_attribute("cfaas.scenarios", len(found))
            file = WRITERS[asked.format](report)
        account = asked.model_dump(include={"scenarios", "format", "result"})
        store.scenarios.record_report(context.id, account)
        return file

    return await service.errand(caller, write)


def _chapter(
    scenario: ScenarioInfo, asked: NewReport, answering: Answering | None, language: Language
) -> reports.Chapter:
    if (run := scenario.pinned if asked.result == "pinned" else scenario.latest) is None:
        lacking = say("'{name}' has no result to report.", name=scenario.name)
        detail = SENTENCES.join([lacking, scenario.notice or ""])
        raise Conflict(detail, code="no_result", scenario=scenario.id)
    question = run.result["understood"]
    if answering:
        fields = answering.memory.with_names(run.result["interpreted"])
        with suppress(CfaasError, LookupError):  # The spec may have lost one of its variables.
            question = restate(scenario.kind, fields, answering.fitted.shown_catalog, language)
    return reports.chapter_of(scenario, run, question)
