"""Fit a context's model, and answer questions from it. No I/O, no tenants and no credits.

fitted = fit_model(spec, table)
plan = resolve(fitted, question)
finding = approximate(fitted, plan) or roll_out(fitted, plan)
"""

from cfaas.engine.answer.citations import contributions, place, relevance
from cfaas.engine.answer.estimate import approximate, direction, roll_out, warm
from cfaas.engine.answer.report import narrowed
from cfaas.engine.answer.resolve import ResolvedQuestion, resolve
from cfaas.engine.answer.slots import slots
from cfaas.engine.archive import FORMAT as MODEL_FORMAT
from cfaas.engine.archive import load_model, save_model
from cfaas.engine.fit.pipeline import fit_model
from cfaas.engine.fitted import Fitted
from cfaas.engine.matching import matching_rows

__all__ = [
    "MODEL_FORMAT",
    "Fitted",
    "ResolvedQuestion",
    "approximate",
    "contributions",
    "direction",
    "fit_model",
    "load_model",
    "matching_rows",
    "narrowed",
    "place",
    "relevance",
    "resolve",
    "roll_out",
    "save_model",
    "slots",
    "warm",
]
