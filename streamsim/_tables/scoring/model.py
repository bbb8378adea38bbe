"""The model of a table: fitted to it or to a sample of it, it scores any pairs of such records."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import expit

from ..._base import archive
from ..._base.blas_threads import one_thread
from ..._base.cores import slices
from ..._base.types import Floats, Ints
from ..columns.comparer import Compared, Comparer, TableStats
from ..columns.text_field import TextColumn
from .correction import Correction, Features
from .logistic import logistic
from .network import Ensemble, shipped
from .odds import AT_ONCE, PairOdds, bounded
from .table_scorer import TableScorer
from .text_gains import GAINS

VERSION = 3  # Raise it with any change to what a fit holds or means. A stored one is then redone.
_UNLIKELY = 3000  # Candidates that it is fitted to, besides those that may match.


@dataclass
class TableModel:
    """It scores a pair by its two records alone, and is fitted to agree with a `TableScorer`.

    It holds figures and checksums, and no record's text.
    """

    stats: TableStats
    odds: PairOdds
    correction: Correction
    shift: float  # What is taken off it all.
    readers: list[TextColumn] = field(default_factory=list)  # Of the columns that rules name.

    @classmethod
    @one_thread
    def of(cls, scorer: TableScorer, records: int = 0) -> Self:
        """The scorer's table may be a sample of so many `records`."""
        study, any_pairs = scorer.study, scorer.pairs[:: 1 + len(scorer.pairs) // _UNLIKELY]
        others = study.compare(np.vstack([any_pairs, scorer.labels.pairs]))
        sample = Compared.joined([scorer.sample, others, study.strangers()])
        # One network is enough, as the correction is fitted to the whole scorer.
        odds = replace(scorer.odds.alone, network=Ensemble(scorer.odds.alone.network.members[:1]))
        scores = odds(sample)
        features = Features.around(scorer.odds.profile, sample, scores)
        x = features(sample, scores).astype(float)
        weights = logistic(x, expit(scorer.corrected(sample)), scores.log_odds).weights
        correction = Correction(features, weights)
        if taught := scorer.correction:
            weights = np.append(weights, taught.weights[-GAINS:])
            correction = replace(taught, features=features, weights=weights)
        # Among them all a record has the same matches, but more chance to meet a lookalike.
        shift = shipped().slope * float(np.log(max(1, records / scorer.table.size)))
        return cls(study.stats, odds, correction, shift)

    @one_thread
    def score(self, records: Comparer, pairs: Ints) -> Floats:
        """Log-odds. They are rounded, as the last bits depend on how many are scored together."""
        parts = (self._without_text(records.compare(pairs[s])) for s in slices(len(pairs), AT_ONCE))
        return self.correction.with_text(records, pairs, np.hstack([np.empty(0), *parts])).round(4)

    def _without_text(self, compared: Compared) -> Floats:
        return bounded(compared, self.correction(compared, self.odds(compared)) - self.shift)

    def to_bytes(self) -> bytes:
        return archive.packed(self, scorer=VERSION)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """None, if another version of the scorer made it."""
        is_current = archive.from_bytes(data, "a resolver's fit").get("scorer") == VERSION
        return archive.unpacked(data, cls) if is_current else None
