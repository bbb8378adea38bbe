"""How alike two records are in one field, and how common its values are."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Ints
from .token_vectors import Lookup

EQUAL, MISSING = 10, 11  # Levels of agreement. Those from 0 to 9 are tenths of similarity.
CLOSE = 0.8  # The least edit similarity of two values that are close.


class Comparison(NamedTuple):
    """How one field compares in each of some pairs. Both similarities are 0 where it is missing."""

    level: Array
    cosine: Array
    edit: Array
    surprise: Array  # How much the first record's value narrows the table down, in nats.
    is_lone: Array  # Whether just one of the two has a value.
    is_close: Array  # They differ by a typo or two, though not in their digits, or by a hair.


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
