"""What each level of agreement in each field means in one table, as a network is told it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._base.types import Array, Floats
from ..columns.comparer import COSINE, Compared
from ..columns.comparison import EQUAL, LEVELS
from .outline import Outline, shares
from .relevance import SIMILARITIES, relevance


def squashed(figures: Array) -> Array:
    """As they are near 0, and logarithmic far from it."""
    return np.asarray(np.sign(figures) * np.log1p(abs(figures)))


@dataclass
class Profile:
    """Its weights of evidence are those of Fellegi and Sunter (1969): log(m/u) for each level."""

    outline: Outline
    picked: Floats  # Each field's level counts among the pairs that the other fields pick,
    believed: Floats  # and among those that are believed to match.
    matches: float  # How many of those there are.

    @cached_property
    def _m(self) -> Floats:
        return shares(self.believed + np.pad(0.5 * self.outline.u + 0.03, [(0, 0), (0, 2)]))

    @cached_property
    def _weights_of_evidence(self) -> Floats:
        rising = np.maximum.accumulate(np.log(self._m / self.outline.u), axis=1)
        return np.pad(rising, [(0, 0), (0, 2)])

    @cached_property
    def importance(self) -> Floats:
        """Each field's share of what tells the records apart."""
        outline = self.outline
        told = (outline.information + 0.1) * (relevance(outline, self.believed).clip(0) + 0.03)
        return np.asarray(told / (told @ outline.filled + 1e-6), np.float32)

    @cached_property
    def levels(self) -> Array:
        """Fields × levels × features."""
        outline, m, picked = self.outline, self._m, relevance(self.outline, self.picked)
        of_fields = [
            outline.information / outline.needed,
            outline.tails[:, EQUAL] / outline.needed,
            outline.length,
            outline.filled,
            outline.u @ SIMILARITIES,
            picked,
            picked / max(picked.max(), 0.1),
            relevance(outline, self.believed),
            m[:, EQUAL],
            (self.importance * outline.filled).clip(0, 1),
        ]
        of_levels = [
            outline.tails / outline.needed,
            squashed(self._weights_of_evidence),
            np.pad(np.log(m.cumsum(axis=1)), [(0, 0), (0, 2)]),
            np.append(SIMILARITIES, [0, 0]),
            *np.eye(LEVELS)[EQUAL:],
        ]
        features = np.broadcast_arrays(*(own[:, None] for own in of_fields), *of_levels)
        return np.stack(features, axis=2, dtype=np.float32)

    def evidence(self, compared: Compared) -> Array:
        """Fields × pairs, in nats."""
        return self.outline.evidence(self._weights_of_evidence, compared)

    def log_odds(self, evidence: Array) -> Array:
        """If the fields were independent."""
        prior = np.log((self.matches + 0.5) / self.outline.all_pairs)
        return np.asarray(evidence.sum(axis=0) + np.float32(prior))

    @cached_property
    def _of_table(self) -> Array:
        outline = self.outline
        told = outline.information * outline.filled / outline.needed
        relevant = told @ (2 * relevance(outline, self.picked)).clip(0, 1)
        flags = (
            len(outline.sides) - 1,
            outline.one_to_one,
            1 / len(told),
            sum(outline.sides) ** -0.5,
        )
        return np.array([*flags, np.log1p(told.sum()), np.log1p(relevant)], np.float32)

    def features(self, compared: Compared) -> Array:
        """Pairs × features, of the records as a whole."""
        evidence, weights, levels = self.evidence(compared), self.importance, compared.levels
        shared = weights @ (levels <= EQUAL)
        columns = [
            compared.cosine,
            squashed(self.log_odds(evidence)),
            squashed(evidence.clip(None, 0).sum(axis=0)),
            evidence.max(axis=0) / self.outline.needed,
            shared.clip(0, 2),
            weights @ (levels == EQUAL) / (shared + 0.1),
            weights @ (levels < 3) / (shared + 0.1),
            weights @ compared.figures[:, :, COSINE] / 255 / (shared + 0.1),
        ]
        table = np.broadcast_to(self._of_table, (len(shared), len(self._of_table)))
        return np.hstack([np.array(columns).T, compared.whole / np.float32(255), table], dtype="f")
