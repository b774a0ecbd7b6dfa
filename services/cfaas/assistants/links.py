"""The console's addresses, as `console/lib/address.js` and `requests.js` write them."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from cfaas.schemas.searches import Kind

LONGEST = 2000

_SCREENS = {
    "explanation": "why",
    "contribution": "returns",
    "policy": "targeting",
    "backtest": "backtest",
}
_SLOW = ("optimization", "policy", "backtest")
"""Their screens show the stored reply. The others ask again."""
_SUPPLIED = ("business_context", "deadline_ms", "language", "output_format", "method")


def link(url: str, screen: str, context: str, **state: Any) -> str:
    fields = {name: _text(value) for name, value in {"context": context, **state}.items()}
    return f"{url}/#/{screen}?{urlencode(fields, safe=':,', quote_via=quote)}"


def link_to_result(url: str, context: str, kind: Kind, reply: dict[str, Any]) -> str:
    """A request too long for a link is found among the context's recent questions."""
    request = {
        name: value
        for name, value in reply["interpreted"].items()
        if name not in _SUPPLIED and value not in (None, [], {})
    }
    stored = {"asked": request, "answer": reply["id"]} if kind in _SLOW else {}
    address = link(url, _screen(kind, request), context, q=request, **stored)
    return address if len(address) <= LONGEST else link(url, "saved", context)


def _screen(kind: Kind, request: dict[str, Any]) -> str:
    if kind == "counterfactual":
        is_peak = request.get("aggregate") not in (None, "sum", "mean")
        return "retention" if "within" in request else "peaks" if is_peak else "ask"
    if kind == "optimization":
        is_budget = request.get("vary") == "total"
        return "prices" if "per" in request else "budget" if is_budget else "seek"
    return _SCREENS[kind]


def _text(value: Any) -> str:
    if isinstance(value, str) and not value.startswith(('"', "[", "{")):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
