"""An exported model, saved."""

import io
from pathlib import Path
from zipfile import ZipFile

from cfaas.client.inputs import File
from cfaas.schemas.exports import Manifest


def save_export(archive: bytes, to: File) -> Manifest:
    with ZipFile(io.BytesIO(archive)) as zipped:
        manifest = Manifest.model_validate_json(zipped.read("manifest.json"))
    Path(to).write_bytes(archive)
    return manifest
