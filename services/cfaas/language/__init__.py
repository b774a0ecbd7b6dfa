"""Questions as people say them, in English or Chinese."""

from cfaas.language.reading import understand
from cfaas.language.rendering import render
from cfaas.language.vocabulary import Events, NamedAnchor, events_of

__all__ = ["Events", "NamedAnchor", "events_of", "render", "understand"]
