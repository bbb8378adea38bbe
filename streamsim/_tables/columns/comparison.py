"""How alike two records are in one field, and how common its values are."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Ints
from .token_vectors import Lookup

# Levels of agreement. Those from 0 to 9 are tenths of similarity. A value is lone if the other
# record has none.
EQUAL, MISSING, LONE = 10, 11, 12
LEVELS = 13


class Comparison(NamedTuple):
    """How one field compares in each of some pairs. All but the level are from 0 to 1."""

    level: Array
    cosine: Array
    edit: Array
    is_one_edit: Array
    nearness: Array  # Of two quantities.
    rarity: Array  # Of a value that both have.


def missing_levels(has_one: Array, has_other: Array) -> Array:
    """The level of each pair, if all that have both values are equal."""
    levels: Array = np.array([MISSING, LONE, EQUAL], np.int8)[has_one.astype(np.int8) + has_other]
    return levels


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

    def rarity(self, digests: Ints) -> Array:
        """The surprise of each value, as a share of the most that any has."""
        return np.asarray(self.surprise.of(digests) / max(1, self.surprise.figures[-1]))
