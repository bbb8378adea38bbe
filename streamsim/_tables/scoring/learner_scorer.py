"""The scorer that takes a trained learner at its word."""

import numpy as np
from scipy.special import logit

from ..._base.types import Floats, Ints
from ..._feeding.admission import blank_records
from ..._feeding.trainer import PairTrainer
from ..._inputs.records import Rows, item_keys
from ..._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from ..._models.composite import pair_scores
from ..._models.model import PairModel
from ..._search.finders import finder_for
from ..._window.nodes import distinct
from ..candidates.search import candidates, found_by
from ..columns.table import Table
from ..pairs import NO_PAIRS, distinct_pairs
from .labels import Labels
from .scorer import Doubts, Scorer

_EXPERT = 1000  # Labelled pairs.
_SURE = 1 - 1e-15


def knows_more(trainer: PairTrainer, table: Table, kept: Labels) -> bool:
    """Whether a learner knows more than a study of the table, with the labels that it kept."""
    is_expert = len(kept.pairs) - len(kept.within(table).pairs) >= _EXPERT
    has_more = bool(trainer.choices) or is_expert or trainer.model.seen > 2 * len(kept.pairs)
    return has_more or not trainer.encoder.reads_text


class LearnerScorer(Scorer):
    """A trained model's own probabilities, for the table's records as the `rows` that it takes."""

    def __init__(self, model: PairModel, table: Table, rows: Rows, k: int) -> None:
        """With a `k` of 0 it finds no candidates."""
        self.model, self.table, self._rows = model, table, rows
        self._is_usable = ~blank_records(model, model.features, rows[:, None])
        self._content = distinct(item_keys(rows))[0]
        self.pairs = (
            candidates(table, self.search, 2 * k if table.is_linked else k) if k else NO_PAIRS
        )
        self.log_odds = self.score(self.pairs)

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        queries, targets = (rows[self._is_usable[rows]] for rows in (queries, targets))
        if not (len(queries) and len(targets)):
            return NO_PAIRS
        finder = finder_for(self.model, self._rows[targets])
        return distinct_pairs(found_by(finder, self._rows, queries, targets, k))

    def score(self, pairs: Ints) -> Floats:
        """Within one table, records that are identical are the same thing."""
        probability = pair_scores(self.model, self._rows, pairs)[:, PROBABILITY]
        if not self.table.is_linked:
            probability[np.diff(self._content[pairs]).ravel() == 0] = 1
        log_odds: Floats = logit(probability.clip(1e-300, _SURE))
        return log_odds

    def similarities(self, pairs: Ints, log_odds: Floats) -> Floats:
        return pair_scores(self.model, self._rows, pairs)[:, SIMILARITY]

    def doubts(self, pairs: Ints, log_odds: Floats) -> Doubts:
        return Doubts(log_odds, np.ones((len(pairs), 1)))
