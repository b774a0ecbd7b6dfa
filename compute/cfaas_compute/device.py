"""Jitted kernels, and forward-mode derivatives through a chain of them.

A question decides which kernels run, and never what is compiled: it reaches them as data, in
arrays of a few fixed sizes. Arrays stay on the device from one kernel to the next.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.backend import get_backend
from numpy.typing import NDArray

# On a CPU each thread then runs its own kernels, so a long one holds up no other tenant's.
jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]

CAPACITIES = (4096, 16_384, 32_768, 65_536)
"""Tables are padded to one of these, so that they share kernels. Larger ones by at most 1/8."""
EDGES = 16_384
"""The length of a list that `rank` searches: the power of two above an answer's most groups."""
MOST_PROGRAMS = 1_000


class Kernel:
    """A function compiled in float64. Its keyword arguments are static."""

    def __init__(self, function: Callable[..., Any], *static: str) -> None:
        self._compiled = jax.jit(function, static_argnames=static)

    def __call__(self, *arguments: Any, **static: Any) -> Any:
        with jax.enable_x64():
            return self._compiled(*arguments, **static)


def kernel(*static: str) -> Callable[[Callable[..., Any]], Kernel]:
    return lambda function: Kernel(function, *static)


class Dual(NamedTuple):
    """Values, and their derivatives [direction, …] where any is not zero."""

    value: Array
    tangent: Array | None = None
    aux: Any = None
    """What else the kernel that made it returned."""


class Differentiable:
    """A kernel `f(constants, *values)`, called on duals. It may return `(values, aux)`."""

    def __init__(self, function: Callable[..., Any], *static: str) -> None:
        def with_aux(constants: Any, *values: Array, **options: Any) -> tuple[Array, Any]:
            found = function(constants, *values, **options)
            return found if isinstance(found, tuple) else (found, None)

        def linearised(constants: Any, values: Any, tangents: Any, **options: Any) -> Any:
            along = partial(jax.jvp, partial(with_aux, constants, **options), has_aux=True)
            return jax.vmap(along, (None, 0), (None, 0, None))(values, tangents)

        with_aux.__name__ = linearised.__name__ = function.__name__
        self._plain, self._linearised = Kernel(with_aux, *static), Kernel(linearised, *static)

    def __call__(self, constants: Any, *duals: Dual, **static: Any) -> Dual:
        values = tuple(dual.value for dual in duals)
        if (tangents := tangents_of(duals)) is None:
            value, aux = self._plain(constants, *values, **static)
            return Dual(value, None, aux)
        return Dual(*self._linearised(constants, values, tangents, **static))


def differentiable(*static: str) -> Callable[[Callable[..., Any]], Differentiable]:
    return lambda function: Differentiable(function, *static)


def tangents_of(duals: tuple[Dual, ...], directions: int = 0) -> tuple[Array, ...] | None:
    """Absent ones as zeros, so that a kernel has one form for all. None if all are absent."""
    directions = next((len(d.tangent) for d in duals if d.tangent is not None), directions)
    if not directions:
        return None
    return tuple(
        zeros((directions, *d.value.shape)) if d.tangent is None else d.tangent for d in duals
    )


@kernel("shape")
def filled(value: Array, *, shape: tuple[int, ...]) -> Array:
    return jnp.full(shape, value)


@lru_cache(32)
def zeros(shape: tuple[int, ...]) -> Array:
    with jax.core.eval_context():  # Inside an export's trace, no tracer may be cached.
        found: Array = filled(np.float64(0), shape=shape)
    return found


def put(tree: Any) -> Any:
    """Host arrays on the device. On a CPU, those aligned to 64 bytes are shared, not copied."""
    with jax.enable_x64():
        return jax.device_put(tree)


def fetch(array: Array) -> NDArray[Any]:
    """The one way back to the host."""
    return np.asarray(array)


def limit_programs() -> None:
    """Forget what is compiled, if there is much. What is still needed comes back from the disk.

    Each program maps some regions of memory, and Linux crashes a process that passes 65,530.
    """
    if len(get_backend().live_executables()) > MOST_PROGRAMS:
        jax.clear_caches()  # type: ignore[no-untyped-call]


def is_cpu() -> bool:
    return jax.default_backend() == "cpu"


def capacity_for(rows: int) -> int:
    return next((size for size in CAPACITIES if size >= rows), rounded_up(rows))


def rounded_up(size: int) -> int:
    """By at most an eighth."""
    unit = 1 << max((size - 1).bit_length() - 4, 0)
    return -(-size // unit) * unit


def padded(values: NDArray[Any], size: int, fill: float = 0) -> NDArray[Any]:
    """With `size` entries along its last axis, and aligned for `put`."""
    shape = (*values.shape[:-1], size)
    length = int(np.prod(shape)) * values.itemsize
    buffer = np.empty(length + 64, np.uint8)
    found = buffer[-buffer.ctypes.data % 64 :][:length].view(values.dtype).reshape(shape)
    found[..., : values.shape[-1]], found[..., values.shape[-1] :] = values, fill
    return found


def running_count(flags: Array) -> Array:
    """How many of the flags up to and including each are set."""

    def by_scan(ones: Array) -> Array:
        return jnp.asarray(lax.scan(lambda count, one: (count + one,) * 2, jnp.int32(0), ones)[1])

    # XLA's cumsum takes twice as long on a CPU, and three times as long to compile.
    found: Array = lax.platform_dependent(flags.astype(jnp.int32), cpu=by_scan, default=jnp.cumsum)
    return found


def rank(edges: Array, count: Array, values: Array) -> Array:
    """How many of the first `count` ascending `edges` are at most each value. The rest are NaN."""

    def halve(state: tuple[Array, Array]) -> tuple[Array, Array]:
        found, stride = state
        return found + stride * (edges[found + stride - 1] <= values), stride // 2

    widest = (1 << 31 - lax.clz(jnp.maximum(count, 1).astype(jnp.int32))).astype(jnp.int32)
    start = jnp.zeros(values.shape, jnp.int32), widest
    return jnp.asarray(lax.while_loop(lambda state: state[1] > 0, halve, start)[0])


def clip(values: Array, low: Array, high: Array | float) -> Array:
    """As `jnp.clip`, but with a derivative of 1 on a bound, from which a search must move."""
    return jnp.where(values < low, low, jnp.where(values > high, high, values))


@jax.custom_jvp
def with_slope_of(value: Array, _: Array) -> Array:
    """`value`, with the derivative of the second argument, which it equals but for rounding."""
    return value


with_slope_of.defjvp(lambda primals, tangents: (primals[0], tangents[1]))
