"""What TensorRT 10.15 lists as supported, in docs/operators.md of github.com/onnx/onnx-tensorrt.

Only the operators that an export may use are here, each with the types that the list gives it.
"""

import onnx
from onnx import TensorProto

FLOAT, BOOL = {TensorProto.FLOAT}, {TensorProto.BOOL}
NUMBER = FLOAT | {TensorProto.INT32, TensorProto.INT64}
OPSETS = range(9, 25)
SUPPORTED = {
    **dict.fromkeys(["Ceil", "Exp", "Floor", "Log", "MatMul", "Round", "Sqrt", "Tanh"], FLOAT),
    **dict.fromkeys(["Abs", "Add", "Div", "Max", "Min", "Mod", "Mul", "Neg", "Pow"], NUMBER),
    **dict.fromkeys(["Sign", "Sub", "Equal", "IsNaN", "Less", "LessOrEqual"], NUMBER),
    **dict.fromkeys(["ReduceMax", "ReduceMin", "ReduceSum"], NUMBER),
    **dict.fromkeys(["And", "Not", "Or"], BOOL),
    **dict.fromkeys(["Cast", "Concat", "Expand", "Gather", "Identity"], NUMBER | BOOL),
    **dict.fromkeys(["Reshape", "Slice", "Transpose", "Where"], NUMBER | BOOL),
}
CONSTANT_AFTER_THE_FIRST = {"ReduceSum", "Reshape", "Slice", "Expand"}
"""The list demands this of a sum's axes. For the others it lets an engine know every shape."""


def check_for_tensorrt(data: bytes) -> None:
    model = onnx.shape_inference.infer_shapes(onnx.load_from_string(data), True, True)
    onnx.checker.check_model(model, full_check=True)
    assert [(its.domain, its.version in OPSETS) for its in model.opset_import] == [("", True)]
    graph = model.graph
    constants = {its.name: its.data_type for its in graph.initializer}
    types = constants | {
        its.name: its.type.tensor_type.elem_type for its in (*graph.input, *graph.value_info)
    }
    for node in graph.node:
        assert {types[name] for name in node.input} <= SUPPORTED[node.op_type], node
        if node.op_type in CONSTANT_AFTER_THE_FIRST:
            assert set(node.input[1:]) <= constants.keys(), node
    for its in (*graph.input, *graph.output):
        rows, *others = its.type.tensor_type.shape.dim
        assert (its.type.tensor_type.elem_type, rows.dim_param) == (TensorProto.FLOAT, "rows")
        assert not any(axis.dim_param for axis in others)
