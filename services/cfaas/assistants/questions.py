"""The tools that ask a question: the route of each, and how its reply is cut down."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cfaas.assistants import arguments, results
from cfaas.assistants.links import link_to_result
from cfaas.assistants.routes import Routes
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say, translate
from cfaas.schemas.parsing import validate
from cfaas.schemas.searches import Kind

Json = dict[str, Any]

MOST_ITEMS = 25
PATIENCE_MS = 30_000
"""An assistant would rather wait than get only a direction."""


@dataclass(frozen=True)
class Asking:
    kind: Kind
    path: str
    returns: type[results.Charged]
    lead: Callable[[Json], Json]
    """The result's fields that the reply does not have as they are."""

    async def __call__(self, routes: Routes, given: Json) -> results.Charged:
        reply = await routes.request("POST", self.path, self.request(given))
        return self.result(routes.url, given["business_context"], reply)

    def request(self, given: Json) -> Json:
        return given | {"deadline_ms": PATIENCE_MS} if self.kind == "counterfactual" else given

    def result(self, url: str, context: str, reply: Json) -> results.Charged:
        fields = reply | self.lead(reply)
        long = [part for part in results.ITEMS if len(fields.get(part, ())) > MOST_ITEMS]
        return self.returns.model_validate(
            fields
            | {part: fields[part][:MOST_ITEMS] for part in long}
            | {"left_out": [_rest(fields, part, MOST_ITEMS) for part in long]}
            | {"link": link_to_result(url, context, self.kind, reply)}
        )


async def read_more(routes: Routes, given: Json) -> results.More:
    wanted = validate(arguments.ReadMore, given)
    reply = await routes.request("GET", f"/v1/counterfactuals/{wanted.id}")
    if "verdict" in reply:
        reply |= _what_if(reply)
    if wanted.part not in (parts := [part for part in results.ITEMS if _has(reply, part)]):
        hint = suggest(wanted.part, parts)
        raise InvalidInput(
            say("That result has no list '{part}'. {hint}", part=wanted.part, hint=hint)
        )
    end, items = wanted.start + 2 * MOST_ITEMS, reply[wanted.part]
    kind = results.ITEMS[wanted.part]
    return results.More(
        items=[kind.model_validate(item) for item in items[wanted.start : end]],
        left_out=[_rest(reply, wanted.part, end)] if end < len(items) else [],
    )


def _has(reply: Json, part: str) -> bool:
    """Effects by row have `items` too, but come from no tool."""
    return bool(reply.get(part)) and "keys" not in reply


def _rest(reply: Json, part: str, shown: int) -> str:
    sentence = say(
        "'{part}' has {count} more, which may be larger than these. Call read_more with id"
        " '{id}', part '{part}' and start {shown}.",
        part=part,
        count=len(reply[part]) - shown,
        id=reply["id"],
        shown=shown,
    )
    return translate(sentence, reply["interpreted"].get("language"))


def _what_if(reply: Json) -> Json:
    asked = reply["interpreted"]
    lead = {"aggregate": asked.get("aggregate"), "trial": (reply.get("trial") or {}).get("detail")}
    lead["events"] = sorted(reply["anchors"], key=lambda its: -abs(its["contribution"] or 0))
    if any(asked.get(change) for change in ("intervention", "versus", "without")):
        return lead
    # A forecast's delta of 0 and its "no effect" would be read as findings.
    unchanged = dict.fromkeys(["delta", "delta_pct", "interval", "intervention"])
    groups = [group | unchanged for group in reply["groups"]]
    return lead | unchanged | {"verdict": None, "groups": groups}


def _explain(reply: Json) -> Json:
    return {"verdict": "unusual" if reply["unusual"] else "ordinary"}


def _optimize(reply: Json) -> Json:
    lead = {"vary": reply["interpreted"].get("vary", "set")}
    if (answer := reply["answer"]) is None:
        return lead | dict.fromkeys(["verdict", "gain", "interval"])
    shown = ("verdict", "interval", "outcome", "unit", "baseline", "delta", "also", "period")
    lead |= {name: answer.get(name) for name in shown} | {"gain": answer["delta"]}
    cautions = reply["warnings"] + answer["warnings"]
    lead["warnings"] = list({one["detail"]: one for one in cautions}.values())
    if gain := reply["gain"]:
        # The answer's own interval does not allow for its being the best of many.
        lead["gain"] += (answer.get("afterwards") or {}).get("delta", 0)
        lead["interval"] = gain["interval"]
        if gain["sure"]:
            lead["verdict"] = "increase" if gain["interval"][0] > 0 else "decrease"
        elif answer["verdict"] != "no_effect":
            low, high = gain["interval"]
            is_outside = any(one["code"].endswith("extrapolation") for one in cautions)
            is_loss = not (is_outside or low <= 0 <= high)
            lead["verdict"] = answer["verdict"] if is_loss else "cannot_tell"
    return lead


def _target(reply: Json) -> Json:
    gain: Json = reply["gain"]
    verdict = "targeting_pays" if gain["sure"] else "cannot_tell"
    return gain | {"verdict": verdict, "gain": gain["delta"]}


def _backtest(reply: Json) -> Json:
    less = reply["error"] < reply["naive_error"]
    return {"verdict": "less_error_than_naive" if less else "no_less_error_than_naive"}


QUESTIONS = {
    "what_if": Asking("counterfactual", "/v1/counterfactuals", results.WhatIf, _what_if),
    "explain": Asking("explanation", "/v1/explanations", results.Explained, _explain),
    "contributions": Asking("contribution", "/v1/contributions", results.Contributed, lambda _: {}),
    "optimize": Asking("optimization", "/v1/optimizations", results.Optimized, _optimize),
    "target": Asking("policy", "/v1/policies", results.Targeted, _target),
    "backtest": Asking("backtest", "/v1/backtests", results.Backtested, _backtest),
}
