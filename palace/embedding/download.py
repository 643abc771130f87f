"""The default model's files in Hugging Face's cache. Once they are there, the network is never asked."""

import os
from pathlib import Path

from palace.core.errors import PalaceError

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")


def cached() -> Path | None:
    # The hub's own look-up takes longer to import than the model takes to load.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub.constants import HF_HUB_CACHE

    snapshots = Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots")
    whole = (folder for folder in sorted(snapshots.glob("*")) if all((folder / f).exists() for f in FILES))
    return next(whole, None)


def default_model() -> Path:
    if folder := cached():
        return folder
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        files = [Path(hf_hub_download(REPOSITORY, file, token=False)) for file in FILES]
    except Exception as error:  # the hub's and its HTTP client's errors share no base
        raise PalaceError(
            f"The model is not on this machine yet, and downloading it failed ({type(error).__name__}). "
            "Connect to the internet once (23 MB from huggingface.co), or set `model:` in the config to a "
            f"folder with {' and '.join(FILES)} of {REPOSITORY}."
        ) from None
    return files[-1].parent
