"""Finds the kind of request that a sentence calls for, and gives it to that kind's reader."""

from collections.abc import Callable
from typing import Any

from cfaas.language import deciding, looking_back, targeting
from cfaas.language.frames import Frame, Read
from cfaas.language.idioms import as_what_if, is_choice, plain
from cfaas.language.meaning import Meaning, Setting
from cfaas.language.sweeps import read_sweep
from cfaas.language.tokens import Token
from cfaas.schemas.searches import Kind

Reader = Callable[[Frame], Read]

_READERS: list[Reader] = [
    looking_back.backtest,
    looking_back.contribution,
    targeting.policy,
    targeting.effects,
    looking_back.explanation,
    deciding.exploration,
    deciding.optimization,
    read_sweep,
]
"""Each gives None unless the sentence has its cue. Another kind's cue is then a word too many."""


def read_intent(tokens: list[Token], setting: Setting) -> tuple[Kind, dict[str, Any]]:
    frame = Frame(tokens, setting)
    plain(frame)
    for reader in () if is_choice(frame) else _READERS:
        if found := reader(frame):
            return found
    return "counterfactual", Meaning(as_what_if(frame), setting).fields
