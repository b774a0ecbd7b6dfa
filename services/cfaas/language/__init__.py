"""Questions as people say them, in English or Chinese."""

from cfaas.language.reading import KINDS, MOST_SUGGESTIONS, Request, route, suggestion, understand
from cfaas.language.rendering import render
from cfaas.language.restating import restate
from cfaas.language.vocabulary import Events, NamedAnchor, events_of

__all__ = [
    "KINDS",
    "MOST_SUGGESTIONS",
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
