"""What one step hands on to the next, as one flat array. All zeros is a start with no history."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import prod

import jax.numpy as jnp
from jax import Array


@dataclass
class State:
    """Parts lie in the order in which they are asked for, which is the same in every trace."""

    given: Array | None
    """None in the trace that finds the size."""
    _next: list[Array] = field(default_factory=list)

    def part(self, *shape: int) -> tuple[Array, Callable[[Array], None]]:
        """The next part, and a function that takes its value for the following step."""
        start, place = sum(its.size for its in self._next), len(self._next)
        found = jnp.zeros(shape)
        if self.given is not None:
            found = self.given[start : start + prod(shape)].reshape(shape)
        self._next.append(found)
        return found, lambda value: self._next.__setitem__(place, value)

    def history(self, now: Array, lags: int) -> Array:
        """[1 + lags, …]: `now`, and then what it was on each step before."""
        earlier, keep = self.part(lags, *now.shape)
        found = jnp.concatenate([now[None], earlier])
        keep(found[:-1])
        return found

    def following(self) -> Array:
        return jnp.concatenate([jnp.zeros(0), *(its.ravel() for its in self._next)])
