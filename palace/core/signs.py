"""A drawer's token vectors as the catalog keeps them. They are the largest thing in it.

A token is the signs of the first half of its dimensions, and one that nearly repeats an earlier one is left out.
docs/benchmarks.md has what that saves and costs.
"""

import numpy as np
from numpy.typing import NDArray

REPEAT = 7 / 8  # of their signs, which two uses of one word have in common


def kept_dimensions(width: int) -> int:
    return (width + 1) // 2


def pack(tokens: NDArray[np.floating] | NDArray[np.uint8]) -> bytes:
    """From a row for each token."""
    positive = tokens[:, : kept_dimensions(tokens.shape[1])] > 0
    signs = np.where(positive, np.float32(1), np.float32(-1))
    alike = signs @ signs.T >= (2 * REPEAT - 1) * signs.shape[1]
    return np.packbits(positive[~np.triu(alike, 1).any(axis=0)], axis=1).tobytes()


def from_format_1(signs: bytes, width: int) -> bytes:
    """It had every sign of every token. What is not whole tokens gives none."""
    size = (width + 7) // 8
    if not signs or not size or len(signs) % size:
        return b""
    return pack(np.unpackbits(np.frombuffer(signs, np.uint8).reshape(-1, size), axis=1, count=width))
