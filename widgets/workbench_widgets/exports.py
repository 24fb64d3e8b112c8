"""What the Download button saves."""

import io
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import workbench as wb

CHECKPOINT = "checkpoint"
FORMATS = {"checkpoint": CHECKPOINT, "ONNX": "onnx", "MXNet": "mxnet", "safetensors": "safetensors"}


def download_of(run: wb.Run, checkpoint: wb.Checkpoint, format: Any) -> tuple[str, bytes]:
    """A file's name and content. An export is several files, so it comes as a zip file."""
    if format == CHECKPOINT:
        if checkpoint not in run.checkpoints:  # a file of that name may be another run's
            raise ValueError(f"{run.name} no longer has this checkpoint")
        return f"{run.dir.name}-{checkpoint.path.name}", checkpoint.path.read_bytes()
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as archive:
        for path in run.export(Path(folder, "net"), format, at=checkpoint):
            archive.write(path, path.name)
    return f"{run.dir.name}-step-{checkpoint.step}-{format}.zip", content.getvalue()
