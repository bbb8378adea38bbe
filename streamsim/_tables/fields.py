"""The fields of a table, each with its way to say how alike two values are.

A field's norms are what was measured of one table. Any further records are compared under those.
"""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from .._base.growing import Growing
from .._base.types import Array, Floats, Ints
from .._models.matrices.affine_map import unit_rows
from .._models.matrices.landmarks import robust_scaling
from .token_vectors import Lookup

EQUAL, MISSING = 10, 11  # Levels of agreement. Those from 0 to 9 are tenths of similarity.


class Comparison(NamedTuple):
    """How one field compares in each of some pairs. Both similarities are 0 where it is missing."""

    level: Array
    cosine: Array
    edit: Array
    surprise: Array  # How much the first record's value narrows the table down, in nats.
    is_lone: Array  # Whether just one of the two has a value.
    same_digits: Array


class Field(Protocol):
    name: str

    def compare(self, pairs: Ints) -> Comparison: ...


def digest(data: bytes) -> int:
    """A number that stands for a value, and is never 0."""
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True) | 1


@dataclass
class Frequencies:
    """How common a field's values are."""

    surprise: Lookup  # By a value's digest: how much it narrows the table down, in nats.
    information: float  # The surprise of a typical value.

    @classmethod
    def among(cls, digests: Ints) -> "Frequencies":
        """Of the values that are there."""
        values, counts = np.unique(digests, return_counts=True)
        others = np.append(counts[counts > 2] - 1, 1)
        shares = others / max(1, len(digests))
        surprise = Lookup(values[counts > 2], -np.log(shares).astype(np.float32))
        return cls(surprise, float(surprise.of(digests).sum(dtype=float) / max(1, len(digests))))


@dataclass
class VectorNorms:
    name: str
    centre: Floats
    gain: Floats
    frequencies: Frequencies

    @classmethod
    def of(cls, name: str, vectors: Floats) -> "VectorNorms":
        digests = _digests(vectors)
        return cls(name, *robust_scaling(vectors), Frequencies.among(digests[digests != 0]))


def _digests(vectors: Floats) -> Ints:
    digests = np.fromiter(map(digest, map(bytes, vectors)), np.int64)
    return np.where(np.isnan(vectors).all(axis=1), 0, digests)


class VectorField(Field):
    """A column of vectors, such as embeddings, compared by their cosine once standardised."""

    def __init__(self, norms: VectorNorms) -> None:
        self.name, self._norms = norms.name, norms
        self.points, self._digests = Growing(np.float32, len(norms.gain)), Growing(np.int64)

    def add(self, vectors: Floats) -> None:
        scaled = (vectors - self._norms.centre) * self._norms.gain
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
        surprise, is_lone = self._norms.frequencies.surprise.of(a), (a == 0) != (b == 0)
        return Comparison(level, cosine, closeness, surprise, is_lone, np.ones(len(a), bool))
