"""The tools that read or add to what a context holds."""

from typing import Any

from cfaas.assistants import arguments, results
from cfaas.assistants.links import link
from cfaas.assistants.questions import MOST_ITEMS, QUESTIONS, Json
from cfaas.assistants.routes import Routes
from cfaas.assistants.writing import written
from cfaas.client.connection import context_path
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.parsing import validate

LEVELS, LEVELS_OF_ONE = 12, 200


async def list_contexts(routes: Routes, given: Json) -> results.Contexts:
    validate(arguments.LIST_CONTEXTS, given)
    page = await routes.request("GET", "/v1/contexts", limit=MOST_ITEMS, **given)
    contexts = [
        results.Listed(
            name=context["name"],
            ready=context["status"]["model_version"] > 0,
            rows=context["status"]["rows"],
            outcomes=_named(context, "outcome"),
            levers=_named(context, "lever"),
        )
        for context in page["items"]
    ]
    return results.Contexts(contexts=contexts, next_cursor=page["next_cursor"])


async def describe_context(routes: Routes, given: Json) -> results.Description:
    wanted = validate(arguments.Describe, given)
    name = wanted.business_context
    catalog = await routes.request("GET", context_path(name, "catalog"))
    context = await routes.request("GET", context_path(name))
    names = list(catalog["spec"]["variables"] | catalog["columns"])
    if wanted.column is None:
        columns = [_column(catalog, column, 0, LEVELS) for column in names]
    elif wanted.column in names:
        columns = [_column(catalog, wanted.column, wanted.start, LEVELS_OF_ONE)]
    else:
        hint = suggest(wanted.column, names)
        raise InvalidInput(
            say("There is no column '{name}'. {hint}", name=wanted.column, hint=hint)
        )
    return results.Description(
        name=name,
        notice=context["status"]["notice"],
        refitting=context["job"] is not None,
        rows=catalog["rows"],
        timeline=catalog["timeline"],
        columns=columns,
        constraints=catalog["spec"]["constraints"],
        link=link(routes.url, "model", name),
    )


async def list_events(routes: Routes, given: Json) -> results.Events:
    validate(arguments.LIST_EVENTS, given)
    name, query = _split(given)
    page = await routes.request("GET", context_path(name, "anchors"), limit=MOST_ITEMS, **query)
    return results.Events(
        events=page["items"], next_cursor=page["next_cursor"], link=link(routes.url, "memory", name)
    )


async def declare_event(routes: Routes, given: Json) -> results.Declared:
    name, declaration = _split(given)
    event = await routes.request("POST", context_path(name, "anchors"), declaration)
    return results.Declared(
        event=event,
        refitting=event["job"] is not None,
        link=link(routes.url, "memory", name, event=event["id"]),
    )


async def save_scenario(routes: Routes, given: Json) -> results.Saved:
    validate(arguments.SAVE_SCENARIO, given)
    name, scenario = _split(given)
    asking = QUESTIONS[scenario.pop("tool")]
    scenario |= {"kind": asking.kind, "request": asking.request(scenario["request"])}
    saved = await routes.request("POST", context_path(name, "scenarios"), scenario)
    pinned = saved["pinned"]
    return results.Saved(
        result=written(asking.result(routes.url, name, pinned["result"])) if pinned else {},
        id=saved["id"],
        name=saved["name"],
        link=link(routes.url, "saved", name, scenario=saved["id"]),
    )


def _split(given: Json) -> tuple[str, Json]:
    """The context, which goes in a route's path, and the other arguments."""
    rest = {name: value for name, value in given.items() if name != "business_context"}
    named = {name: given[name] for name in given.keys() - rest.keys()}
    return validate(arguments.InContext, named).business_context, rest


def _named(spec: Json, role: str) -> list[str]:
    return [name for name, variable in spec["variables"].items() if variable["role"] == role]


def _column(catalog: Json, name: str, start: int, most: int) -> results.Described:
    spec = catalog["spec"]
    is_of_time = isinstance(spec["time"], list) and name in spec["time"]
    variable = spec["variables"].get(name, {"role": "time" if is_of_time else "entity"})
    if variable["role"] == "outcome" and not variable.get("formula"):
        variable = variable | {"aggregate": variable.get("aggregate") or "mean"}
    column: dict[str, Any] = catalog["columns"].get(name, {})
    levels, aliases = column.get("levels", []), variable.get("levels", {})
    shown = levels[start : start + most]
    return results.Described.model_validate(
        variable
        | {
            "name": name,
            "kind": column.get("kind"),
            "observed": None if column.get("low") is None else (column["low"], column["high"]),
            "levels": shown,
            "level_aliases": {key: aliases[key] for key in map(str, shown) if key in aliases},
            "more_levels": max(len(levels) - start - most, 0) or None,
        }
    )
