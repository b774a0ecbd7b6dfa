"""EconML's causal forest, and boosted trees for each arm: `python -m benchmarks.uplift_peer FILE`.

It needs the `peers` group. `benchmarks.targeting` reads the file.
"""

import sys
import time
from typing import Any

import numpy as np
from econml.dml import CausalForestDML
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_predict

from benchmarks.uplift_tasks import Task, acic, campaigns


def arrays(task: Task) -> tuple[Any, Any, Any]:
    causes = task.table[task.conditions]
    words = [name for name, kind in causes.schema.items() if not kind.is_numeric()]
    arm = np.array([task.options.index(one) for one in task.table[task.lever]])
    numbers = (causes.to_dummies(words) if words else causes).to_numpy().astype(float)
    return numbers, arm, task.table[task.outcome].to_numpy().astype(float)


def forest(x: Any, arm: Any, y: Any) -> Any:
    stages = {"early_stopping": True, "random_state": 0}
    return CausalForestDML(
        model_y=HistGradientBoostingRegressor(**stages),
        model_t=HistGradientBoostingClassifier(**stages),
        discrete_treatment=True,
        n_jobs=1,
        random_state=0,
    ).fit(y, arm, X=x)


def judged(x: Any, arm: Any, y: Any) -> Any:
    """[option, rows]: cross-fitted doubly robust scores, since Hillstrom's sample is confounded."""
    stages, options = {"max_depth": 3, "random_state": 0}, np.unique(arm)
    chances = cross_val_predict(
        HistGradientBoostingClassifier(**stages), x, arm, method="predict_proba"
    )
    mean = cross_val_predict(HistGradientBoostingRegressor(**stages), x, y)
    return mean + (arm == options[:, None]) * (y - mean) / chances.T.clip(0.02)


def main(path: str) -> None:
    found = {}
    for task in acic():
        x, arm, y = arrays(task)
        found[f"{task.name} forest"] = forest(x, arm, y).effect(x)
        each = (HistGradientBoostingRegressor().fit(x[arm == a], y[arm == a]) for a in (0, 1))
        off, on = (model.predict(x) for model in each)
        found[f"{task.name} trees"] = on - off
    for task in campaigns():
        (x, arm, y), scores = arrays(task), np.zeros((len(task.options), task.table.height))
        for half in task.halves:
            model = forest(x[half], arm[half], y[half])
            for option in range(1, len(task.options)):
                scores[option, ~half] = model.effect(x[~half], T1=option)
        found[f"{task.name} forest"] = scores
        found[f"{task.name} judged"] = judged(x, arm, y)
        if task.name == "targeting":
            many, started = x[task.million], time.process_time()
            model.effect(many)
            found["seconds"] = time.process_time() - started
    np.savez(path, **found)


if __name__ == "__main__":
    main(sys.argv[1])
