"""A request body for each schema. They work on the bundled retail table."""

from typing import Any

_RETAIL = {"business_context": "retail"}
_QUESTION = _RETAIL | {"intervention": {"price": {"scale": 1.05}}, "where": {"region": "north"}}

STREAMED_ROWS = (
    '{"week": "2024-12-30", "store": "Harbour", "price": 7.99, "promotion": "none",'
    ' "rival_price": 8.78, "region": "north", "units": 602}\n'
)

EXAMPLES: dict[str, dict[str, Any]] = {
    "NewTenant": {"name": "pricing team", "plan": {"credits": 50_000}},
    "TenantChange": {"plan": {"deadline_ms": 500}},
    "NewKey": {"name": "dashboard", "role": "viewer"},
    "SignInCode": {
        "code": "from-the-provider",
        "verifier": "the-verifier-that-came-with-the-providers-url",
        "redirect_uri": "https://cfaas.example.com/",
    },
    "Spec": {
        "time": "week",
        "entity": "store",
        "variables": {
            "price": {"role": "lever", "unit": "USD"},
            "promotion": {"role": "lever"},
            "rival_price": {"role": "condition"},
            "region": {"role": "label"},
            "units": {"role": "outcome", "aggregate": "sum"},
        },
    },
    "Declaration": {"name": "roadworks", "start": "2024-05-06", "where": {"store": "Harbour"}},
    "Correction": {"end": "2024-05-20", "shape": "spike", "why": "The road opened again."},
    "Rollback": {"version": 1},
    "ContextRollback": {"parts": ["spec"]},
    "Feedback": {"answer": "ans_…", "useful": True},
    "Question": _QUESTION,
    "Quoted": _RETAIL | {"query": "What if prices were 5% higher in the north?"},
    "Worded": _RETAIL | {"query": "What price maximizes units in the north?"},
    "Exploration": _RETAIL | {"levers": ["price"]},
    "Sweep": _RETAIL | {"grid": {"price": [7, 8, {"scale": 0.9}]}},
    "Optimization": _RETAIL | {"levers": ["price"], "goal": {"target": 400_000}},
    "Contributions": _RETAIL | {"levers": ["price"], "outcome": "units"},
    "Backtest": _RETAIL | {"horizon": "4w", "origins": 2},
    "Explanation": _RETAIL
    | {"outcome": "units", "window": {"start": "2024-06-03", "end": "2024-06-09"}},
    "Effects": _RETAIL
    | {"intervention": {"promotion": "flyer"}, "versus": {"promotion": "none"}, "per": ["store"]},
    "Policy": _RETAIL | {"lever": "promotion", "options": ["none", "flyer"], "capacity": 300},
    "NewScenario": {"name": "5% more in the north", "kind": "counterfactual", "request": _QUESTION},
    "ScenarioChange": {"note": "For the March review.", "watch": True},
    "NewReport": _RETAIL | {"scenarios": ["scn_…"], "format": "xlsx"},
    "NewErasure": {"where": {"store": "Harbour"}},
}
