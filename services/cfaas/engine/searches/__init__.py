"""Explorations, sweeps, optimizations and contributions. Each starts from the plan of a question.

plan = starting_plan(question, resolve)
findings = sweep(Grid.read(plan, grid), should_stop)
"""

from cfaas.engine.searches.contributions import contribute
from cfaas.engine.searches.exploring import explore, levels_tried
from cfaas.engine.searches.grid import Grid, most_scenarios
from cfaas.engine.searches.grouping import GroupedProblem
from cfaas.engine.searches.optimizing import FEWEST_STEPS, optimize
from cfaas.engine.searches.planning import optimize_groups
from cfaas.engine.searches.problem import SearchProblem
from cfaas.engine.searches.sweeping import sweep
from cfaas.engine.searches.varying import moving, starting_plan, varied

__all__ = [
    "FEWEST_STEPS",
    "Grid",
    "GroupedProblem",
    "SearchProblem",
    "contribute",
    "explore",
    "levels_tried",
    "most_scenarios",
    "moving",
    "optimize",
    "optimize_groups",
    "starting_plan",
    "sweep",
    "varied",
]
