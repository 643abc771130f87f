"""Vectors at a bit a dimension: enough to tell which few of a million are worth reading.

A vector is its shelf's mean plus a rest, and the bits are the rest's signs. For a query q, with d = q - mean,

    q · vector = q · mean + mean · rest + d · rest

The first term is one number, the second is stored for each vector, and only the third is estimated from the bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from palace.embedding.vectors import Floats

PLANES = 3  # bits that the size of each of the query's dimensions is rounded to


class Sketches(NamedTuple):
    mean: Floats
    spread: float  # the usual size of one dimension of a rest
    leaning: NDArray[np.float16]  # mean · rest
    signs: NDArray[np.uint64]  # a column for each vector

    def estimates(self, query: Floats) -> Floats:
        """Of each vector's cosine with the query."""
        offset = query - self.mean
        step = float(np.abs(offset).max()) / (2**PLANES - 1) or 1
        sizes = np.rint(np.abs(offset) / step).astype(np.uint8)
        worths = (1 << np.arange(PLANES)).astype(np.uint8)
        own, *planes = _words(np.vstack([offset > 0, (sizes & worths[:, None]) > 0]))
        differing = self.signs ^ own[:, None]
        against = np.zeros(len(self.leaning), np.float32)
        for worth, plane in zip(worths.tolist(), planes, strict=True):
            against += np.float32(worth) * np.bitwise_count(differing & plane[:, None]).sum(axis=0, dtype=np.uint16)
        from_bits = self.spread * step * (int(sizes.sum()) - 2 * against)
        estimates: Floats = from_bits + self.leaning + self.mean @ query
        return estimates


def of(vectors: Floats) -> Sketches:
    mean = vectors.mean(axis=0)
    rests = vectors - mean
    signs = np.ascontiguousarray(_words(rests > 0).T)
    return Sketches(mean, float(np.abs(rests).mean()), (rests @ mean).astype(np.float16), signs)


def pack(sketches: Sketches) -> bytes:
    """The signs come first, where they are aligned."""
    floats = np.append(sketches.mean, sketches.spread).astype("<f4")
    return sketches.signs.tobytes() + floats.tobytes() + sketches.leaning.astype("<f2").tobytes()


def unpack(data: bytes, count: int, width: int) -> Sketches:
    signs = np.frombuffer(data, np.uint64, count * ((width + 63) // 64))
    floats = np.frombuffer(data, "<f4", width + 1, signs.nbytes)
    leaning = np.frombuffer(data, "<f2", count, signs.nbytes + floats.nbytes)
    return Sketches(floats[:-1], float(floats[-1]), leaning, signs.reshape(-1, count))


def _words(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    whole = np.zeros((len(bits), (bits.shape[1] + 63) // 64 * 64), np.bool_)
    whole[:, : bits.shape[1]] = bits
    return np.packbits(whole, axis=1).view(np.uint64)
