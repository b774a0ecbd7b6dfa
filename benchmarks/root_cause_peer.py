"""DoWhy-GCM's `attribute_anomalies` on a world of `benchmarks.fault_worlds`.

It knows no lags or panels, so it gets the true graph unrolled in time, with each site's mean taken
out. Its mechanisms are the true ones, linear with a logarithm where the outcome is curved, and are
fitted without the fault.
"""

from collections import Counter
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from dowhy import gcm
from dowhy.gcm.shapley import ShapleyApproximationMethods, ShapleyConfig

from benchmarks.fault_worlds import FaultWorld
from benchmarks.timing import timed

gcm.config.disable_progress_bars()
gcm.config.set_default_n_jobs(1)

QUICK = {
    "num_distribution_samples": 300,
    "shapley_config": ShapleyConfig(
        ShapleyApproximationMethods.PERMUTATION, num_permutations=10, n_jobs=1
    ),
}
"""With its defaults, 200 worlds would take hours."""


def root_cause(world: FaultWorld, **settings: Any) -> tuple[str, float]:
    """The variable that it ranks first, and the seconds that the attribution alone takes."""
    graph, waiting = nx.DiGraph(), [(world.outcome, 0)]
    while waiting:
        name, lag = waiting.pop()
        for parent, more in world.edges.get(name, ()):
            graph.add_edge(f"{parent}@{lag + more}", f"{name}@{lag}")
            waiting.append((parent, lag + more))
    table = pd.DataFrame(world.table.drop("day").to_dict(as_series=False))
    if table[world.outcome].min() > 0:
        table[world.outcome] = np.log(table[world.outcome])
    site = table.pop("site")
    by_site = (table - table.groupby(site).transform("mean")).groupby(site)
    nodes = (node.split("@") for node in graph)
    rows = pd.DataFrame({f"{name}@{lag}": by_site[name].shift(int(lag)) for name, lag in nodes})
    step = rows.index // site.nunique()

    model = gcm.InvertibleStructuralCausalModel(graph)
    for node in graph:
        linear = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
        model.set_causal_mechanism(
            node, linear if graph.in_degree(node) else gcm.EmpiricalDistribution()
        )
    gcm.util.general.set_random_seed(0)
    gcm.fit(model, rows[abs(step - world.step) > 3].dropna())
    fault = rows[step == world.step].head(1)
    scores, seconds = timed(gcm.attribute_anomalies, model, f"{world.outcome}@0", fault, **settings)
    totals: Counter[str] = Counter()
    for node, score in scores.items():
        totals[node.partition("@")[0]] += score[0]
    return totals.most_common(1)[0][0], seconds
