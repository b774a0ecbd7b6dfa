"""Mechanisms compiled by JAX, on whichever device it has.

Rows go through in chunks of one size, so a model compiles once, whatever is asked of it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.scm.basis import Response
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.model import Mechanism


@jax.jit
def evaluate(response: Response, inputs: jax.Array) -> jax.Array:
    return jnp.asarray(response(inputs, jnp))


def chunk_rows() -> int:
    """Small enough for a CPU's cache; large enough to fill a GPU."""
    return 1024 if jax.default_backend() == "cpu" else 65_536


_resident: WeakKeyDictionary[Factual, dict[int, Response]] = WeakKeyDictionary()


def _on_device(factual: Factual) -> dict[int, Response]:
    """A model's weights stay on the device for as long as the model is held."""
    if factual not in _resident:
        learned = [node for node in factual.model.nodes.values() if isinstance(node, Mechanism)]
        responses = [response for node in learned for response in (node.response, node.draws)]
        with jax.enable_x64():
            _resident[factual] = {id(response): jax.device_put(response) for response in responses}
    return _resident[factual]


@dataclass(frozen=True, eq=False)
class Compiled:
    """An evaluator of a model's responses. It raises TimeoutError once `should_stop` says so."""

    factual: Factual
    should_stop: Callable[[], bool] | None = None

    def __call__(self, response: Response, inputs: Floats) -> Floats:
        resident, size = _on_device(self.factual)[id(response)], chunk_rows()
        rows = inputs.shape[1]
        padded = np.zeros((len(inputs), -(-rows // size) * size))
        padded[:, :rows] = inputs
        scores = np.empty((padded.shape[1], len(response.single)))
        with jax.enable_x64():
            for start in range(0, rows, size):
                if self.should_stop and self.should_stop():
                    raise TimeoutError
                scores[start : start + size] = evaluate(resident, padded[:, start : start + size])
        return scores[:rows]


def warm(factual: Factual) -> None:
    """Compile all that a question can need."""
    for node in factual.model.nodes.values():
        if isinstance(node, Mechanism) and node.inputs:
            for response in (node.response, node.draws):
                Compiled(factual)(response, np.zeros((len(node.inputs), 1)))
