"""The model of a table: fitted to it or to a sample of it, it scores any pairs of such records."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..._base import archive
from ..._base.cores import slices
from ..._base.types import Array, Floats, Ints
from ..columns.comparer import Compared, Comparer, TableStats
from ..columns.study import Study
from ..columns.table import Table
from .context import Context
from .labels import Labels
from .logistic import forgiving_logistic
from .odds import Odds
from .surroundings import STANDINGS
from .text_gains import GAINS, TextGains
from .unsupervised import odds_of_any_number, odds_of_one_each

VERSION = 1  # Raise it with any change to what a fit holds or means. A stored one is then redone.

_AT_ONCE, _RANDOM_PAIRS = 200_000, 1000
# Each feature is scaled by how far labels are trusted to move its weight.
_INTERCEPT, _DOUBTFUL_INTERCEPT, _SLOPE, _STANDING, _TEXT = 2.0, 6.0, 0.2, 3.0, 5.0


@dataclass
class TableModel:
    """Odds that need no labels, and a logistic correction of them if there are both kinds.

    It holds figures and checksums, and no record's text.
    """

    stats: TableStats
    odds: Odds
    centre: Floats = field(default_factory=lambda: np.zeros(1))  # Of the correction's features.
    weights: Floats | None = None
    covariance: Array | None = None  # Of those weights.
    text: TextGains | None = None

    @classmethod
    def fit(
        cls,
        study: Study,
        candidates: Compared,
        labels: Labels,
        context: Context | None = None,
        records: int = 0,
    ) -> Self:
        """A study may be of a sample of so many `records`, which has no context."""
        competes = context and context.competes
        odds = (odds_of_one_each if competes else odds_of_any_number)(study, candidates)
        # Among them all a record has the same matches, but more chance to meet a lookalike.
        odds.shift += float(np.log(max(1, records / study.table.size)))
        model, alone = cls(study.stats, odds), odds.log_odds(candidates)
        nearest = np.argsort(abs(context.rivalled(odds, alone) if context else alone))
        doubtful = candidates.only(nearest[: np.clip(len(alone) // 50, 200, 20_000)])
        model.centre = model._features(doubtful, context)[:, 1:].sum(axis=0)
        model.centre /= max(1, len(doubtful.pairs))
        if labels.are_of_both_kinds:
            model._correct(study, candidates, labels, context)
        return model

    def _features(self, compared: Compared, context: Context | None) -> Floats:
        """Each field's comparison, and how a pair stands among its rivals."""
        count, odds = len(compared.pairs), self.odds
        standings = (
            context.surroundings.standings(compared) if context else np.zeros((count, STANDINGS))
        )
        slope = _SLOPE * odds.log_odds(compared)
        x = np.column_stack([slope, odds.features(compared), _STANDING * standings])
        intercept = _DOUBTFUL_INTERCEPT if odds.is_doubtful else _INTERCEPT
        return np.column_stack([np.full(count, intercept), x - self.centre])

    def _correct(
        self, study: Study, candidates: Compared, labels: Labels, context: Context | None
    ) -> None:
        """The odds are the offset of the fit, so few labels move it little.

        Dissimilar random pairs are added as non-matches. Without them, a few labels could link the
        whole table.
        """
        self.text, gains = TextGains.learned(study, labels)
        labelled, drawn = study.compare(labels.pairs), study.chance
        drawn = drawn.only(slice(0, None, 1 + len(drawn.pairs) // _RANDOM_PAIRS))
        drawn = drawn.only(drawn.cosine.argsort()[: len(drawn.pairs) // 2])
        own, inside = self._features(labelled, context), labels.are_within(study.table)
        own[~inside, -STANDINGS:] = 0
        others = self._features(drawn, context), np.zeros((len(drawn.pairs), GAINS))
        x = np.block([[own, _TEXT * gains], [*others]])
        y = np.append(labels.are_matches, np.zeros(len(drawn.pairs), bool))
        costs = np.zeros(len(own))
        for _ in range(2 if context and context.competes else 1):  # A fit changes the rivals.
            if context and context.competes:
                alone = self.log_odds(candidates, context)
                changes = context.rivalled(self.odds, alone) - alone
                costs[inside] = changes[context.places(labels.pairs[inside])]
            offset = np.append(self.odds.log_odds(labelled) + costs, self.odds.log_odds(drawn))
            self.weights, curvature = forgiving_logistic(x, y, offset, len(own))
        self.covariance = np.linalg.inv(curvature)[:-GAINS, :-GAINS]

    def log_odds(self, compared: Compared, context: Context | None = None) -> Floats:
        """All but the part that comes `by_text`, which is slow."""
        found = self.odds.log_odds(compared)
        if self.weights is not None:
            for span in slices(len(found), _AT_ONCE):
                found[span] += self._features(compared.only(span), context) @ self.weights[:-GAINS]
        return found

    def by_text(self, records: Comparer, pairs: Ints) -> Floats:
        """What gCosLA has learned of the text adds."""
        if self.text is None or self.weights is None:
            return np.zeros(len(pairs))
        return _TEXT * self.text.of(records.texts(pairs)) @ self.weights[-GAINS:]

    def doubts(self, compared: Compared, context: Context | None) -> Floats:
        """The standard error of each pair's log-odds."""
        x = self._features(compared, context)
        spread = x if self.covariance is None else x @ self.covariance
        return np.asarray(np.sqrt((x * spread).sum(axis=1)))

    def score(self, table: Table, pairs: Ints) -> Floats:
        """The log-odds of pairs of any table with such columns, each by its two records alone."""
        (records := Comparer(self.stats)).add(table)
        return self.log_odds(records.compare(pairs)) + self.by_text(records, pairs)

    def explain(self, compared: Compared) -> dict[str, Array]:
        """Each field's evidence for each pair, in nats."""
        names = [own.name for own in self.stats.texts] + [own.name for own in self.stats.vectors]
        return dict(zip(names, self.odds.evidence(compared).T, strict=True))

    def to_bytes(self) -> bytes:
        return archive.packed(self, scorer=VERSION)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """None, if another version of the scorer made it."""
        is_current = archive.from_bytes(data, "a resolver's fit").get("scorer") == VERSION
        return archive.unpacked(data, cls) if is_current else None
