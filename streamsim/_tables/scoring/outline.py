"""The figures of a table as a whole, and of each of its fields, that need no candidates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._base.types import Array, Floats
from ..columns.comparer import RARITY, Compared
from ..columns.comparison import EQUAL, LEVELS, LONE, MISSING
from ..columns.study import Study


def level_counts(levels: Array, weights: Array | None = None) -> Floats:
    """Fields × levels."""
    return np.array([np.bincount(own, weights, LEVELS) for own in levels], float)


def shares(counts: Floats) -> Floats:
    """Each level's share among the pairs that have both values."""
    present = counts[:, :MISSING]
    return np.asarray(present / present.sum(axis=1, keepdims=True))


@dataclass
class Outline:
    sides: list[int]  # How many records each table has. There are two if they are linked.
    one_to_one: bool
    kinds: list[str]  # Each field's.
    information: Floats  # The surprise of its typical value, in nats,
    most_surprise: Floats  # and of one that no other record has.
    length: Floats  # How much its cells hold, from 0 to 1.
    by_chance: Floats  # The `level_counts` of random pairs.

    @classmethod
    def of(cls, study: Study, one_to_one: bool) -> Self:
        stats = study.stats
        fields: list[Any] = [*stats.texts, *stats.vectors]
        letters = np.array([own.letters for own in stats.texts] + [0] * len(stats.vectors))
        return cls(
            [len(side) for side in study.sides[: 1 + study.table.is_linked]],
            one_to_one,
            [own.kind for own in stats.texts] + ["vector"] * len(stats.vectors),
            np.array([own.frequencies.information for own in fields]),
            np.array([own.frequencies.surprise.figures[-1] for own in fields], float),
            letters / (letters + 20),
            level_counts(study.chance_levels),
        )

    @property
    def all_pairs(self) -> float:
        return max(1, self.sides[0] * self.sides[-1] / (3 - len(self.sides)))

    @property
    def needed(self) -> float:
        """The information that singles out one record, in nats."""
        return float(np.log(max(self.sides) + 5))

    @property
    def filled(self) -> Floats:
        """The share of the records that have each field."""
        counts = self.by_chance
        empty = counts[:, MISSING] + counts[:, LONE] / 2
        return np.asarray(1 - empty / (counts.sum(axis=1) + 1))

    @property
    def u(self) -> Floats:
        """The `shares` of random pairs."""
        return shares(self.by_chance + 0.3)

    @property
    def tails(self) -> Floats:
        """Fields × levels: the surprise at agreeing so well or better by chance, in nats."""
        return np.pad(-np.log(self.u[:, ::-1].cumsum(axis=1)[:, ::-1]), [(0, 0), (0, 2)])

    def evidence(self, by_level: Floats, compared: Compared) -> Array:
        """Fields × pairs, in nats. A common value counts for less, and a rare one for more."""
        found = np.take_along_axis(by_level.astype(np.float32), compared.levels, 1)
        surprise = compared.figures[:, :, RARITY] * (self.most_surprise[:, None] / 255).astype("f")
        rarity = (surprise + np.log(self.u[:, [EQUAL]]).astype("f")).clip(-10, 2)
        return np.where(compared.levels == EQUAL, (found + rarity).clip(0), found)
