"""A fitted model as files for a device. This imports `onnx`, so only an export imports it."""

from cfaas.engine.export.packaging import export_model

__all__ = ["export_model"]
