"""A field of vectors, such as embeddings."""

from dataclasses import dataclass

import numpy as np

from ..._base.growing import Growing
from ..._base.types import Floats, Ints
from ..._models.matrices.affine_map import unit_rows
from ..._models.matrices.landmarks import robust_scaling
from .comparison import EQUAL, Comparison, Frequencies, digest, missing_levels


@dataclass
class VectorStats:
    name: str
    columns: list[str]
    centre: Floats
    gain: Floats
    frequencies: Frequencies

    @classmethod
    def of(cls, name: str, columns: list[str], vectors: Floats) -> "VectorStats":
        digests = digests_of(vectors)
        return cls(
            name, columns, *robust_scaling(vectors), Frequencies.among(digests[digests != 0])
        )


def digests_of(vectors: Floats) -> Ints:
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
        self._digests.extend(digests_of(vectors))

    def compare(self, pairs: Ints) -> Comparison:
        parts = (self.points.values[own] for own in np.array_split(pairs, 1 + len(pairs) // 2000))
        products = [np.einsum("ij,ij->i", own[:, 0], own[:, 1]) for own in parts]
        cosine = np.hstack(products).clip(0, 1)
        closeness = 1 - np.sqrt(1 - cosine)  # It tells apart the cosines near 1.
        a, b = self._digests.values[pairs].T
        level = missing_levels(a != 0, b != 0)
        differ = (level == EQUAL) & (cosine < 1 - 1e-6)
        level[differ] = np.minimum(10 * closeness[differ], 9)
        rarity = self._stats.frequencies.rarity(a) * (level == EQUAL)
        return Comparison(level, cosine, closeness, np.zeros(len(pairs)), closeness, rarity)
