"""A field of vectors, such as embeddings."""

from dataclasses import dataclass

import numpy as np

from ..._base.growing import Growing
from ..._base.types import Floats, Ints
from ..._models.matrices.affine_map import unit_rows
from ..._models.matrices.landmarks import robust_scaling
from .comparison import CLOSE, EQUAL, MISSING, Comparison, Frequencies, digest


@dataclass
class VectorStats:
    name: str
    columns: list[str]
    centre: Floats
    gain: Floats
    frequencies: Frequencies

    @classmethod
    def of(cls, name: str, columns: list[str], vectors: Floats) -> "VectorStats":
        digests = _digests(vectors)
        return cls(
            name, columns, *robust_scaling(vectors), Frequencies.among(digests[digests != 0])
        )


def _digests(vectors: Floats) -> Ints:
    digests = np.fromiter(map(digest, map(bytes, vectors)), np.int64)
    return np.where(np.isnan(vectors).all(axis=1), 0, digests)


class VectorField:
    """Vectors, compared by their cosine once standardised."""

    def __init__(self, stats: VectorStats) -> None:
        self.name, self._stats = stats.name, stats
        self.points, self._digests = Growing(np.float32, len(stats.gain)), Growing(np.int64)

    def add(self, vectors: Floats) -> None:
        scaled = (vectors - self._stats.centre) * self._stats.gain
        self.points.extend(unit_rows(np.nan_to_num(scaled)))
        self._digests.extend(_digests(vectors))

    def compare(self, pairs: Ints) -> Comparison:
        parts = (self.points.values[own] for own in np.array_split(pairs, 1 + len(pairs) // 2000))
        products = [np.einsum("ij,ij->i", own[:, 0], own[:, 1]) for own in parts]
        cosine = np.hstack(products).clip(0, 1)
        closeness = 1 - np.sqrt(1 - cosine)  # It tells apart the cosines near 1.
        level = np.where(cosine > 1 - 1e-6, EQUAL, np.minimum(10 * closeness, 9)).astype(np.int8)
        a, b = self._digests.values[pairs].T
        level[(a == 0) | (b == 0)] = MISSING
        surprise, is_lone = self._stats.frequencies.surprise.of(a), (a == 0) != (b == 0)
        return Comparison(level, cosine, closeness, surprise, is_lone, closeness >= CLOSE)
