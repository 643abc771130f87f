"""The embedding model. Importing this costs nothing; `load` is what takes the time."""

from pathlib import Path
from typing import TYPE_CHECKING

from palace.core.config import DEFAULT_MODEL
from palace.core.paths import typed_path

if TYPE_CHECKING:
    from palace.embedding.vectors import Model


def canonical(name: str) -> str:
    """One spelling for each model, since a palace is tied to the name."""
    if name.startswith(("/", "~", ".")):
        return str(typed_path(name).resolve())
    return name if "/" in name else f"sentence-transformers/{name}"


def runs_on_onnx(name: str) -> bool:
    return name == DEFAULT_MODEL or (Path(name, "onnx").is_dir() and not Path(name, "modules.json").exists())


def load(name: str) -> "Model":
    if runs_on_onnx(name):
        from palace.embedding.onnx import OnnxModel

        return OnnxModel(name)
    from palace.embedding.sentence_transformer import TorchModel

    return TorchModel(name)
