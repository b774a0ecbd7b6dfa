"""A causal model as a function of one row, and that function as an ONNX graph."""
