"""all-MiniLM-L6-v2 as int8 ONNX."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from palace.core.errors import PalaceError
from palace.embedding import download
from palace.embedding.vectors import Embedding, Span

WINDOW = 256


class OnnxModel:
    # One text at a time on each core is faster than one batch on all of them. It also keeps a vector
    # from depending on its batch, which int8 activations otherwise do.
    batch = 1
    window = WINDOW - 2

    def __init__(self, name: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # its official builds report to Microsoft unless told not to
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.workers = min(8, cores or 1)
        folder = Path(name) if name.startswith("/") else download.default_model()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        weights, vocabulary = (str(folder / file) for file in download.FILES)
        try:
            with ThreadPoolExecutor(1) as beside:
                session = beside.submit(
                    onnxruntime.InferenceSession, weights, options, providers=["CPUExecutionProvider"]
                )
                self._tokenizer = Tokenizer.from_file(vocabulary)
                self._session = session.result()
        except Exception as error:  # both libraries raise plain exceptions
            raise PalaceError(
                f"Cannot load the model in {folder}: {error}. "
                "Delete its damaged files from that folder and fetch them again."
            ) from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def spans(self, text: str) -> list[Span]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).offsets)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        return [self._embed(text) for text in texts]

    def _embed(self, text: str) -> Embedding:
        encoding = self._tokenizer.encode(text)
        ids, spans = encoding.ids, encoding.offsets
        if len(ids) > WINDOW:  # only a query can be: drawers are cut to fit
            ids, spans = ids[: WINDOW - 1] + ids[-1:], spans[: WINDOW - 1] + spans[-1:]
        row = np.array([ids], np.int64)
        inputs = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        tokens = self._session.run(None, inputs)[0][0]
        mean = tokens.mean(axis=0)
        return Embedding(mean / np.linalg.norm(mean), tokens, spans)
