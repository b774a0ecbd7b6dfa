"""Fit a context's model, and answer questions from it. No I/O, no tenants and no credits.

fitted = fit_model(spec, table)
plan = resolve(fitted, question)
finding = approximate(fitted, plan) or roll_out(fitted, plan)
"""

from cfaas.engine.answering import approximate, direction, roll_out, warm
from cfaas.engine.archive import UnknownFormat
from cfaas.engine.events.citing import contributions, place, relevance
from cfaas.engine.events.slots import slots
from cfaas.engine.findings import narrowed
from cfaas.engine.fitted import Fitted
from cfaas.engine.fitting import fit_model
from cfaas.engine.matching import matching_rows
from cfaas.engine.planning import Plan, resolve

__all__ = [
    "Fitted",
    "Plan",
    "UnknownFormat",
    "approximate",
    "contributions",
    "direction",
    "fit_model",
    "matching_rows",
    "narrowed",
    "place",
    "relevance",
    "resolve",
    "roll_out",
    "slots",
    "warm",
]
