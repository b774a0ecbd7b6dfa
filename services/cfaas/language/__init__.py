"""Questions as people say them, in English or Chinese."""

from cfaas.language.reading import understand
from cfaas.language.rendering import render
from cfaas.language.vocabulary import NamedAnchor

__all__ = ["NamedAnchor", "render", "understand"]
