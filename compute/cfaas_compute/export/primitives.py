"""A JAX function of one row, as ONNX operators on any number of rows.

The function is traced to a jaxpr, and each of its primitives is written with operators that
TensorRT lists as supported. Axis `a` of a traced value is axis `a + 1` of the graph's.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from cfaas_compute.export.graph import Graph, Shape, Tensor, Value, constant, whole

Rule = Callable[..., Any]


class Untranslatable(NotImplementedError):
    """Its argument is the name of a primitive that has no rule, in the form that was traced."""


def translate(
    function: Callable[[dict[str, Any]], Mapping[str, Any]], shapes: Mapping[str, Shape]
) -> tuple[Graph, dict[str, Value]]:
    """The graph and its outputs, for a function from named arrays of floats to others."""
    graph, order = Graph(), list[str]()

    def listed(*arrays: Any) -> list[Any]:
        found = function(dict(zip(shapes, arrays, strict=True)))
        order.extend(found)
        return list(found.values())

    with jax.enable_x64():
        traced = jax.make_jaxpr(listed)(*map(np.zeros, shapes.values()))
    found = _run(graph, traced, [graph.input(name, shape) for name, shape in shapes.items()])
    outputs = zip(order, found, traced.out_avals, strict=True)
    return graph, {name: graph.expand(its, _shape(aval)) for name, its, aval in outputs}


def _shape(aval: Any) -> Shape:
    return (1, *aval.shape)


def _run(graph: Graph, closed: Any, arguments: Sequence[Value]) -> list[Value]:
    jaxpr, given = closed.jaxpr, [*map(constant, closed.consts), *arguments]
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

    def read(atom: Any) -> Value:
        return constant(atom.val) if isinstance(atom, Literal) else known[atom]

    for equation in jaxpr.eqns:
        found = _applied(graph, equation, [read(atom) for atom in equation.invars])
        known.update(zip(equation.outvars, found, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _applied(graph: Graph, equation: Any, operands: list[Value]) -> list[Value]:
    name, options, result = equation.primitive.name, equation.params, equation.outvars[0].aval
    if name in ("jit", "custom_jvp_call"):
        return _run(graph, options.get("jaxpr") or options["call_jaxpr"], operands)
    shape, shapes = _shape(result), [_shape(atom.aval) for atom in equation.invars]
    if name != "split" and (0 in shape or (name != "concatenate" and 0 in shapes[0])):
        # Nothing is left of it, or it sums over nothing.
        return [constant(np.zeros(result.shape, result.dtype))]
    if name in _ON_ELEMENTS:
        found = _ON_ELEMENTS[name](graph, *operands, **options)
        return [graph.reshape(found, (*found.shape, *(1,) * len(shape))[: len(shape)])]
    if name not in _ON_ARRAYS:
        raise Untranslatable(name)
    if name != "broadcast_in_dim":
        operands = list(map(graph.expand, operands, shapes))
    found = _ON_ARRAYS[name](graph, shape, *operands, **options | {"shape": None})
    return found if isinstance(found, list) else [found]


def _direct(kind: str, *, swapped: bool = False, **attributes: Any) -> Rule:
    return lambda graph, *operands, **_: graph.each(
        kind, *(operands[::-1] if swapped else operands), **attributes
    )


def _same(graph: Graph, x: Value, **_: Any) -> Value:
    return x


def _differ(graph: Graph, x: Value, y: Value, **_: Any) -> Value:
    if isinstance(x, Tensor) and x is y:
        return graph.each("IsNaN", graph.cast(x, float))
    return graph.each("Not", _equal(graph, x, y))


def _equal(graph: Graph, x: Value, y: Value, **_: Any) -> Value:
    return graph.each("Equal", graph.cast(x, float), graph.cast(y, float))


def _select(graph: Graph, test: Value, no: Value, yes: Value, **_: Any) -> Value:
    found = graph.each("Where", test, graph.cast(yes, float), graph.cast(no, float))
    return graph.cast(found, no.dtype)


def _convert(graph: Graph, x: Value, *, new_dtype: Any, **_: Any) -> Value:
    if new_dtype == np.bool_:
        return graph.cast(x, bool)
    x = graph.cast(x, float)
    return graph.cast(graph.cast(x, np.int32), float) if new_dtype.kind == "i" else x


def _power(graph: Graph, x: Value, *, y: int) -> Value:
    if y < 0:
        return graph.each("Div", 1.0, _power(graph, x, y=-y))
    return graph.each("Mul", x, _power(graph, x, y=y - 1)) if y else constant(1.0)


def _expm1(graph: Graph, x: Value, **_: Any) -> Value:
    """tanh(x / 2) · (eˣ + 1), which loses no digits near 0."""
    half = graph.each("Tanh", graph.each("Mul", x, 0.5))
    return graph.each("Mul", half, graph.each("Add", graph.each("Exp", x), 1.0))


def _log1p(graph: Graph, x: Value, **_: Any) -> Value:
    """log(u) · x / (u - 1) for u = 1 + x, in which the rounding of u cancels (Goldberg, 1991)."""
    rounded = graph.each("Add", x, 1.0)
    ratio = graph.each("Div", x, graph.each("Sub", rounded, 1.0))
    found = graph.each("Mul", graph.each("Log", rounded), ratio)
    return graph.each("Where", graph.each("Equal", rounded, 1.0), x, found)


def _logistic(graph: Graph, x: Value, **_: Any) -> Value:
    """A runtime's own Sigmoid may round a small chance to 0."""
    return graph.each("Div", 1.0, graph.each("Add", graph.each("Exp", graph.each("Neg", x)), 1.0))


_ON_ELEMENTS: dict[str, Rule] = {
    **{
        name: _direct(name.title())
        for name in "abs add and ceil div exp floor log max min mul neg not or pow round".split()  # noqa: SIM905
    },
    **{name: _direct(name.title()) for name in ("sign", "sqrt", "sub", "tanh")},
    **dict.fromkeys(["copy", "copy_p", "device_put", "stop_gradient"], _same),
    "add_any": _direct("Add"),
    "rem": _direct("Mod", fmod=1),
    "lt": _direct("Less"),
    "le": _direct("LessOrEqual"),
    "gt": _direct("Less", swapped=True),
    "ge": _direct("LessOrEqual", swapped=True),
    "eq": _equal,
    "ne": _differ,
    "select_n": _select,
    "convert_element_type": _convert,
    "integer_pow": _power,
    "square": lambda graph, x: _power(graph, x, y=2),
    "expm1": _expm1,
    "log1p": _log1p,
    "logistic": _logistic,
}


def _broadcast(graph: Graph, to: Shape, x: Value, *, broadcast_dimensions: Any, **_: Any) -> Value:
    """New axes keep the length 1 until an operator needs them whole."""
    lengths = dict(zip(broadcast_dimensions, x.shape[1:], strict=True))
    return graph.reshape(x, [1, *(lengths.get(axis, 1) for axis in range(len(to) - 1))])


def _reshape(graph: Graph, to: Shape, x: Value, **_: Any) -> Value:
    return graph.reshape(x, to)


def _transpose(graph: Graph, to: Shape, x: Value, *, permutation: Any, **_: Any) -> Value:
    return graph.transpose(x, [0, *(axis + 1 for axis in permutation)])


def _concatenate(graph: Graph, to: Shape, *parts: Value, dimension: int, **_: Any) -> Value:
    if len(kept := [part for part in parts if 0 not in part.shape]) == 1:
        return kept[0]
    return graph.along("Concat", dimension + 1, kept, shape=to)


def _stack(graph: Graph, to: Shape, *parts: Value, axis: int, **_: Any) -> Value:
    each = (*to[: axis + 1], 1, *to[axis + 2 :])
    return _concatenate(graph, to, *(graph.reshape(one, each) for one in parts), dimension=axis)


def _slice(
    graph: Graph, to: Shape, x: Value, *, start_indices: Any, strides: Any = None, **_: Any
) -> Value:
    if strides and set(strides) != {1}:
        raise Untranslatable("slice")
    for axis, start in zip(range(1, len(to)), start_indices, strict=False):
        if to[axis] != x.shape[axis]:
            shape = (*to[: axis + 1], *x.shape[axis + 1 :])
            x = graph.along("Slice", axis, [x], [start], [start + to[axis]], shape=shape)
    return x


def _dynamic_slice(graph: Graph, to: Shape, x: Value, *starts: Value, **_: Any) -> Value:
    for axis, start in enumerate(starts, 1):
        if to[axis] != x.shape[axis]:
            first = graph.each("Min", graph.each("Max", start, 0.0), x.shape[axis] - to[axis])
            x = _take(graph, x, axis, graph.each("Add", first, constant(np.arange(to[axis]))))
    return x


def _split(graph: Graph, to: Shape, x: Value, *, sizes: Any, axis: int, **_: Any) -> list[Value]:
    found = []
    for start, stop in pairwise(accumulate(map(int, sizes), initial=0)):
        shape = (*to[: axis + 1], stop - start, *to[axis + 2 :])
        found.append(_slice(graph, shape, x, start_indices=[start] * len(to)))
    return found


def _reduce(kind: str) -> Rule:
    def rule(graph: Graph, to: Shape, x: Value, *, axes: Any, **_: Any) -> Value:
        if prod(to) == prod(x.shape):
            return graph.reshape(x, to)
        long = [at for at in range(1, len(x.shape)) if x.shape[at] > 1]
        along = [place for place, at in enumerate(long, 1) if at - 1 in axes]
        numbers = graph.reshape(graph.cast(x, float), [1, *(x.shape[at] for at in long)])
        kept = tuple(1 if at in along else size for at, size in enumerate(numbers.shape))
        if kind == "ReduceSum":
            found = graph.op(kind, numbers, whole(along), shape=kept)
        else:
            found = graph.op(kind, numbers, shape=kept, axes=along)
        return graph.cast(graph.reshape(found, to), x.dtype)

    return rule


def _dot(graph: Graph, to: Shape, x: Value, y: Value, *, dimension_numbers: Any, **_: Any) -> Value:
    """As matrices [shared, free, summed] @ [shared, summed, free]. A constant goes second, and
    without an axis of rows, so that all the rows take one matrix product."""

    def laid(side: int, value: Value, *, first: bool) -> Value:
        summed, shared = ([axis + 1 for axis in axes[side]] for axes in dimension_numbers)
        free = [axis for axis in range(1, len(value.shape)) if axis not in (*summed, *shared)]
        groups = (shared, free, summed) if first else (shared, summed, free)
        lengths = [prod(value.shape[axis] for axis in group) for group in groups]
        order = [0, *(axis for group in groups for axis in group)]
        return graph.reshape(graph.transpose(value, order), [1, *lengths])

    swapped = not isinstance(x, Tensor)
    left, right = laid(0, x, first=not swapped), laid(1, y, first=swapped)
    left, right = (right, left) if swapped else (left, right)
    shape = (*left.shape[:3], right.shape[3])
    if not isinstance(right, Tensor) and right.shape[1] == 1:
        left = graph.reshape(left, (1, *left.shape[2 + (shape[2] == 1) :]))
        found = graph.op("MatMul", left, right[0, 0], shape=(*left.shape[:-1], shape[3]))
    else:
        found = graph.op("MatMul", left, right, shape=shape)
    found = graph.reshape(found, shape)
    return graph.reshape(graph.transpose(found, [0, 1, 3, 2]) if swapped else found, to)


def _take(graph: Graph, x: Value, axis: int, places: Value) -> Value:
    """Along one axis, at `places` [place]. At most one of the two may depend on the row."""
    shape = (*x.shape[:axis], places.shape[1], *x.shape[axis + 1 :])
    if not isinstance(places, Tensor):
        return graph.along("Gather", axis, [x], places[0], shape=shape)
    if isinstance(x, Tensor):
        raise Untranslatable("gather")
    table = np.moveaxis(x[0], axis - 1, 0)
    picked = graph.op(
        "Gather", table, graph.cast(places, np.int32), shape=(*places.shape, *table.shape[1:])
    )
    return graph.transpose(picked, [0, *range(2, axis + 1), 1, *range(axis + 1, len(shape))])


def _gather(graph: Graph, to: Shape, x: Value, places: Value, **options: Any) -> Value:
    """Only as `x[..., places, ...]` traces it."""
    numbers, sizes = options["dimension_numbers"], options["slice_sizes"]
    axis = numbers.start_index_map[0] + 1
    is_plain = len(numbers.start_index_map) == 1 and not numbers.operand_batching_dims
    if not is_plain or (1, *sizes) != (*x.shape[:axis], 1, *x.shape[axis + 1 :]):
        raise Untranslatable("gather")
    places = graph.reshape(places, (1, prod(places.shape)))
    places = graph.each("Min", graph.each("Max", places, 0.0), x.shape[axis] - 1)
    found = _take(graph, x, axis, places)
    # The places' axes may come anywhere among the result's.
    first = min(set(range(len(to) - 1)) - set(numbers.offset_dims), default=axis - 1) + 1
    order = [at for at in range(len(x.shape)) if at != axis]
    return graph.reshape(graph.transpose(found, [*order[:first], axis, *order[first:]]), to)


_ON_ARRAYS: dict[str, Rule] = {
    "broadcast_in_dim": _broadcast,
    "reshape": _reshape,
    "squeeze": _reshape,
    "transpose": _transpose,
    "concatenate": _concatenate,
    "stack": _stack,
    "slice": _slice,
    "dynamic_slice": _dynamic_slice,
    "split": _split,
    "reduce_sum": _reduce("ReduceSum"),
    "reduce_or": _reduce("ReduceMax"),
    "reduce_and": _reduce("ReduceMin"),
    "dot_general": _dot,
    "gather": _gather,
}
