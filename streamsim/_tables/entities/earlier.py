"""An earlier result, as evidence about the pairs that are near the threshold."""

import numpy as np
from scipy.special import logit

from ..._base.types import Array, Floats, Ints
from ..scoring.scorer import PairScores

_NEAR, _MOST = 2.0, 1.0  # Log-odds from the threshold, and the most that they are moved.


class WithEarlier(PairScores):
    """Scores that lean towards an earlier result, so that close calls don't flip from run to run.

    Having been together or apart weighs as a field does, by how well it foretells today's close
    calls. So ids that say nothing, such as one for each record, move no score.
    """

    def __init__(self, scorer: PairScores, entities: Ints, threshold: float) -> None:
        """`entities` has a number for each record's earlier entity, or -1 if it is new."""
        self._scorer, self._entities, self.table = scorer, entities, scorer.table
        margins = scorer.log_odds - logit(threshold)
        is_near = abs(margins) < _NEAR
        counts = [
            np.bincount(self._were(scorer.pairs[is_near & side]), minlength=3)[:2]
            for side in (margins > 0, margins <= 0)
        ]
        usual = (sum(counts) + 1) / (np.sum(counts) + 2)
        m, u = ((own + 2 * usual) / (own.sum() + 2) for own in counts)
        self._weights = np.append(np.log(m / u).clip([-_MOST, 0], [0, _MOST]), 0)
        self.pairs, self.log_odds = scorer.pairs, scorer.log_odds + self.weights(scorer.pairs)

    def _were(self, pairs: Ints) -> Array:
        """0 for a pair that was apart, 1 for one that was together, and 2 if a record is new."""
        a, b = self._entities[pairs.T]
        return np.where((a < 0) | (b < 0), 2, a == b)

    def weights(self, pairs: Ints) -> Floats:
        """What is added to their log-odds."""
        return np.asarray(self._weights[self._were(pairs)])

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        return self._scorer.search(queries, targets, k)

    def score(self, pairs: Ints) -> Floats:
        return self._scorer.score(pairs) + self.weights(pairs)
