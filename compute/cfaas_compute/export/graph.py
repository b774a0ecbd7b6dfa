"""An ONNX graph under construction, whose every value has a leading axis of rows.

What depends on no input is worked out at once, in float64, and what is asked for twice is made
once. Numbers of any type are floats, which hold whole numbers exactly up to 2²⁴.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

OPSET, IR_VERSION = 17, 8
"""Both date from 2022, since a device's runtime is seldom the latest."""
ROWS = "rows"

Shape = tuple[int, ...]
_GIVE_FLAGS = {"And", "Or", "Xor", "Not", "IsNaN", "Equal", "Less", "LessOrEqual"}
_NEUTRAL = {"Add": 0.0, "Mul": 1.0, "Max": -np.inf, "Min": np.inf, "And": True, "Or": False}
_NEUTRAL_SECOND = {"Sub": 0.0, "Div": 1.0}


@dataclass(frozen=True)
class Tensor:
    """What depends on an input. Its shape begins with 1, which stands for the rows."""

    name: str
    shape: Shape
    dtype: np.dtype[Any]


Value = Tensor | NDArray[Any]


def constant(array: Any) -> NDArray[Any]:
    """The same on every row."""
    found = np.asarray(array)
    return (found if found.dtype == bool else found.astype(float))[None]


@dataclass
class Graph:
    inputs: list[Tensor] = field(default_factory=list)
    _nodes: list[tuple[str, tuple[str, ...], dict[str, Any], str]] = field(default_factory=list)
    _constants: dict[str, NDArray[Any]] = field(default_factory=dict)
    _made: dict[Hashable, str] = field(default_factory=dict)
    _reshaped: dict[str, Tensor] = field(default_factory=dict)
    _transposed: dict[str, tuple[Value, list[int]]] = field(default_factory=dict)

    def input(self, name: str, shape: Shape) -> Tensor:
        self.inputs.append(Tensor(name, (1, *shape), np.dtype(float)))
        return self.inputs[-1]

    def op(
        self, kind: str, *operands: Value, shape: Shape, dtype: Any = None, **attributes: Any
    ) -> Value:
        """One operator. Its result has the first operand's type, unless `dtype` is given."""
        if not any(isinstance(one, Tensor) for one in operands):
            feeds = {str(at): one for at, one in enumerate(operands)}
            node = helper.make_node(kind, list(feeds), ["found"], **attributes)
            with np.errstate(all="ignore"):
                return np.asarray(evaluate(node, feeds)["found"])
        names = tuple(map(self._name, operands))
        if (key := (kind, names, repr(attributes))) not in self._made:
            self._made[key] = f"t{len(self._made)}"
            self._nodes.append((kind, names, attributes, self._made[key]))
        return Tensor(self._made[key], shape, np.dtype(dtype or operands[0].dtype))

    def each(self, kind: str, *given: Value | float, **attributes: Any) -> Value:
        """An operator on each element. An axis of length 1 stands for any length."""
        operands = [constant(one) if isinstance(one, int | float) else one for one in given]
        rank = max(len(one.shape) for one in operands)
        operands = [self.reshape(one, (*one.shape, *(1,) * rank)[:rank]) for one in operands]
        if (found := _without_work(kind, operands)) is not None:
            return found
        shape = np.broadcast_shapes(*(one.shape for one in operands))
        dtype = bool if kind in _GIVE_FLAGS else operands[-1].dtype
        axes = _long_axes(shape)
        narrow = [self._narrowed(one, axes) for one in operands]
        found = self.op(kind, *narrow, shape=_only(shape, axes), dtype=dtype, **attributes)
        return self.reshape(found, shape)

    def along(
        self, kind: str, axis: int, operands: Sequence[Value], *settings: Any, shape: Shape
    ) -> Value:
        """Concat, Gather or Slice on one axis. `settings` are the operator's further inputs."""
        axes = sorted({axis, *(at for at in range(1, len(shape)) if shape[at] > 1)})
        narrow, place = [self._narrowed(one, axes) for one in operands], 1 + axes.index(axis)
        if kind == "Concat" and any(isinstance(one, Tensor) for one in narrow):
            narrow = list(map(self.on_rows, narrow))
        settings = (*settings, [place]) if kind == "Slice" else settings
        named: dict[str, Any] = {} if kind == "Slice" else {"axis": place}
        found = self.op(kind, *narrow, *map(whole, settings), shape=_only(shape, axes), **named)
        return self.reshape(found, shape)

    def cast(self, value: Value, dtype: Any) -> Value:
        if value.dtype == dtype:
            return value
        if not isinstance(value, Tensor):
            return value.astype(dtype)
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        narrow = self._narrowed(value, _long_axes(value.shape))
        found = self.op("Cast", narrow, shape=narrow.shape, dtype=dtype, to=to)
        return self.reshape(found, value.shape)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        if not isinstance(value, Tensor):
            return value.reshape(shape)
        value = self._reshaped.get(value.name, value)
        if value.shape == tuple(shape):
            return value
        found = self.op("Reshape", value, whole([0, *shape[1:]]), shape=tuple(shape))
        self._reshaped[self._name(found)] = value
        return found

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        shape, axes = tuple(value.shape[at] for at in order), _long_axes(value.shape)
        if (moved := [at for at in order if at in axes]) == axes:
            return self.reshape(value, shape)
        narrow, places = self._narrowed(value, axes), [0, *(1 + axes.index(at) for at in moved)]
        if isinstance(narrow, Tensor) and narrow.name in self._transposed:
            source, earlier = self._transposed[narrow.name]
            return self.reshape(self.transpose(source, [earlier[at] for at in places]), shape)
        found = self.op("Transpose", narrow, shape=_only(value.shape, moved), perm=places)
        if isinstance(found, Tensor):
            self._transposed[found.name] = narrow, places
        return self.reshape(found, shape)

    def expand(self, value: Value, shape: Shape) -> Value:
        """With every axis at its whole length."""
        if value.shape == shape:
            return value
        if not isinstance(value, Tensor):
            return np.broadcast_to(value, shape)
        return self.op("Expand", value, whole(shape), shape=shape)

    def on_rows(self, value: Value) -> Value:
        """A constant, repeated for each row."""
        if isinstance(value, Tensor):
            return value
        flat = self.reshape(self.inputs[0], (1, prod(self.inputs[0].shape)))
        first = self.along("Slice", 1, [flat], [0], [1], shape=(1, 1))
        zero = self.cast(self.each("Less", first, first), float)  # Even where it is NaN.
        zero = self.reshape(zero, (1,) * len(value.shape))
        return self.cast(self.op("Add", zero, value * 1.0, shape=value.shape), value.dtype)

    def model(self, outputs: Mapping[str, Value], dtype: Any = np.float32) -> ModelProto:
        """The part of the graph that the `outputs` need, with its floats in that precision."""
        floats = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        ends = {name: self._name(self.on_rows(value)) for name, value in outputs.items()}
        nodes = [helper.make_node("Identity", [its], [name]) for name, its in ends.items()]
        needed = set(ends.values())
        for kind, operands, attributes, name in reversed(self._nodes):
            if name in needed:
                needed.update(operands)
                typed = {"to": floats} if attributes.get("to") == TensorProto.DOUBLE else {}
                nodes.append(helper.make_node(kind, operands, [name], **attributes | typed))
        with np.errstate(over="ignore"):
            constants = [
                numpy_helper.from_array(its.astype(dtype) if its.dtype == float else its, name)
                for name, its in self._constants.items()
                if name in needed
            ]
        inputs, results = (
            [helper.make_tensor_value_info(n, floats, [ROWS, *its.shape[1:]]) for n, its in named]
            for named in ([(one.name, one) for one in self.inputs], outputs.items())
        )
        return helper.make_model(
            helper.make_graph(nodes[::-1], "cfaas", inputs, results, constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="cfaas",
        )

    def _narrowed(self, value: Value, axes: list[int]) -> Value:
        """Without idle axes of length 1, most reshapes undo each other and are never made."""
        return self.reshape(value, _only(value.shape, axes))

    def _name(self, value: Value) -> str:
        if isinstance(value, Tensor):
            return value.name
        if (key := (value.shape, value.dtype, value.tobytes())) not in self._made:
            self._made[key] = f"c{len(self._made)}"
            self._constants[self._made[key]] = value
        return self._made[key]


def _long_axes(shape: Shape) -> list[int]:
    return [at for at in range(1, len(shape)) if shape[at] > 1]


def _only(shape: Shape, axes: list[int]) -> Shape:
    return (1, *(shape[at] for at in axes)) if axes else (1, 1)


def whole(numbers: Any) -> NDArray[np.int64]:
    """Axes, lengths or places, as ONNX takes them."""
    return np.array(numbers, np.int64)


def evaluate(model: ModelProto | NodeProto, feeds: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    """By ONNX's own reference implementation, which needs only NumPy."""
    opsets = {"": OPSET} if isinstance(model, NodeProto) else None
    evaluator = ReferenceEvaluator(model, opsets=opsets)
    with np.errstate(all="ignore"):
        return dict(zip(evaluator.output_names, evaluator.run(None, dict(feeds)), strict=True))


def _without_work(kind: str, operands: list[Value]) -> Value | None:
    """The result, where a constant settles it. Each operator costs a row about a microsecond."""

    def is_all(at: int, value: float | None) -> bool:
        return not isinstance(one := operands[at], Tensor) and bool((one == value).all())

    if kind == "Where":
        return operands[1] if is_all(0, True) else operands[2] if is_all(0, False) else None
    if kind in _NEUTRAL and is_all(0, _NEUTRAL[kind]):
        return operands[1]
    if is_all(-1, (_NEUTRAL | _NEUTRAL_SECOND).get(kind)):
        return operands[0]
    if kind == "Less" and (is_all(0, np.inf) or is_all(1, -np.inf)):
        return np.zeros((1,) * len(operands[0].shape), bool)
    return None
