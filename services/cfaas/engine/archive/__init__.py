"""A fitted model as a safetensors file. Nothing in it is executed, and no Python name is in it."""

from cfaas.engine.archive import container
from cfaas.engine.archive.container import Unreadable
from cfaas.engine.archive.tags import DOCUMENTS, FORMAT, RECORDS
from cfaas.engine.archive.tree import Codec
from cfaas.engine.fitted import Fitted

__all__ = ["FORMAT", "Unreadable", "load_model", "save_model"]

_CODEC = Codec(RECORDS, DOCUMENTS)


def save_model(fitted: Fitted) -> bytes:
    return container.pack(*_CODEC.encode(fitted), FORMAT)


def load_model(data: bytes) -> Fitted:
    """Raises `Unreadable` if the file is damaged, or has another format."""
    tree, arrays = container.unpack(data, FORMAT)
    try:
        fitted: Fitted = _CODEC.decode(tree, arrays)
    except (LookupError, ValueError) as fault:
        raise Unreadable("The model's tags, keys or documents are not this release's.") from fault
    return fitted
