import numpy as np

from cfaas_compute.diagnostics.collinearity import find_collinear
from cfaas_compute.fit.design import Input


def test_inputs_that_move_together_or_only_between_units_are_named():
    rng, unit = np.random.default_rng(0), np.arange(300) % 3
    price, weather, noise = rng.normal(size=(3, 300))
    inputs = [
        Input("price", price),
        Input("discount", 5.0 * unit - 2 * price),
        Input("weather", weather),
        Input("forecast", weather + 0.1 * noise),
        Input("floor_area", 10.0 * unit),
    ]

    found = find_collinear(inputs, unit, 3, np.arange(300))

    assert found == {"price": "discount", "discount": "price", "floor_area": ""}
