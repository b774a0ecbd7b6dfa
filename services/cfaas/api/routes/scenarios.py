"""A context's saved scenarios, and a key's recent questions."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from cfaas.api.billing import BilledCall, receipt_headers
from cfaas.api.callers import CurrentService, Editor, Viewer
from cfaas.api.inputs import ContextName, IfMatch, PageWanted, document
from cfaas.schemas.pages import Page
from cfaas.schemas.scenarios import (
    NewScenario,
    RecentPaging,
    RecentQuestion,
    ScenarioChange,
    ScenarioInfo,
)
from cfaas.usecases import scenarios
from cfaas.usecases.recent import recent_questions

ScenarioId = Annotated[str, Path(max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]

router = APIRouter(prefix="/v1/contexts/{name}", tags=["scenarios"])


@router.post("/scenarios", status_code=201)
async def save_scenario(
    _: Editor,
    call: BilledCall,
    name: ContextName,
    given: Annotated[NewScenario, document(NewScenario)],
    response: Response,
) -> ScenarioInfo:
    """Run a request of any kind, at its usual price, and pin its result."""
    return _paid(await scenarios.save(call, name, given), response)


@router.get("/scenarios")
async def list_scenarios(
    caller: Viewer, service: CurrentService, name: ContextName, wanted: PageWanted
) -> Page[ScenarioInfo]:
    """Oldest first. A page of large results may hold fewer than `limit`."""
    return await service.errand(caller, partial(scenarios.list_scenarios, caller, name, wanted))


@router.get("/scenarios/{scenario_id}")
async def get_scenario(
    caller: Viewer,
    service: CurrentService,
    name: ContextName,
    scenario_id: ScenarioId,
    response: Response,
) -> ScenarioInfo:
    """Its pinned and latest results, and what differs between them. Reading it costs nothing."""
    read = partial(scenarios.get, caller, name, scenario_id)
    return _tagged(await service.errand(caller, read), response)


@router.patch("/scenarios/{scenario_id}")
async def change_scenario(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    scenario_id: ScenarioId,
    given: Annotated[ScenarioChange, document(ScenarioChange)],
    response: Response,
    if_match: IfMatch = None,
) -> ScenarioInfo:
    """Change its name, note or `watch`. Another request is another scenario."""
    write = partial(scenarios.change, caller, name, scenario_id, given, if_match)
    return _tagged(await service.errand(caller, write), response)


@router.delete("/scenarios/{scenario_id}", status_code=204)
async def delete_scenario(
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    scenario_id: ScenarioId,
    if_match: IfMatch = None,
) -> None:
    """Its answers stay in the audit trail."""
    await service.errand(caller, partial(scenarios.delete, caller, name, scenario_id, if_match))


@router.post("/scenarios/{scenario_id}/run")
async def run_scenario(
    call: BilledCall,
    name: ContextName,
    scenario_id: ScenarioId,
    response: Response,
    pin: Annotated[bool, Query(description="Pin the result too. It takes an editor.")] = False,
    if_match: IfMatch = None,
) -> ScenarioInfo:
    """Run it on today's model, at its usual price, and make that its latest result."""
    return _paid(await scenarios.run(call, name, scenario_id, pin=pin, if_match=if_match), response)


@router.get("/questions")
async def list_recent_questions(
    caller: Viewer,
    service: CurrentService,
    name: ContextName,
    wanted: Annotated[RecentPaging, Query()],
) -> Page[RecentQuestion]:
    """The requests of every kind that this key has had answered, newest first."""
    return await service.errand(caller, partial(recent_questions, caller, name, wanted))


def _paid(ran: scenarios.Ran, response: Response) -> ScenarioInfo:
    response.headers.update(receipt_headers(ran.receipt))
    return _tagged(ran.scenario, response)


def _tagged(scenario: ScenarioInfo, response: Response) -> ScenarioInfo:
    response.headers["ETag"] = scenario.etag
    return scenario
