"""Questions as people say them, in English or Chinese."""

from cfaas.language.reading import Request, route, suggestion, understand
from cfaas.language.rendering import render
from cfaas.language.restating import restate
from cfaas.language.vocabulary import Events, NamedAnchor, events_of

__all__ = [
    "Events",
    "NamedAnchor",
    "Request",
    "events_of",
    "render",
    "restate",
    "route",
    "suggestion",
    "understand",
]
