"""The judge that takes a trained model at its word."""

import numpy as np
from scipy.special import logit

from .._base.types import Floats, Ints
from .._feeding.admission import blank_records
from .._feeding.trainer import PairTrainer
from .._inputs.records import item_keys
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._models.composite import pair_scores
from .._models.model import PairModel
from .._search.finders import finder_for
from .._window.nodes import distinct
from .judge import Judge, candidates
from .labels import Labels
from .pairs import NO_PAIRS, distinct_pairs
from .study import found_by
from .table import Table

_EXPERT = 1000  # Labelled pairs.
_SURE = 1 - 1e-15


def should_judge(trainer: PairTrainer, table: Table, kept: Labels) -> bool:
    """Whether a model knows more than a study of the table would, with the labels that it `kept`.

    A study has nothing to add to a cosine of measurements, or to much training on other tables.
    """
    is_expert = len(kept.pairs) - len(kept.within(table).pairs) >= _EXPERT
    has_more = bool(trainer.choices) or is_expert or trainer.model.seen > 2 * len(kept.pairs)
    return has_more or not trainer.encoder.reads_text or table.is_measurements()


class ModelJudge(Judge):
    """A model's own probabilities. An untrained matcher is first scaled to the table."""

    def __init__(self, model: PairModel, table: Table, k: int) -> None:
        """With a `k` of 0 it finds no candidates."""
        self.model, self.table, rows = model, table, table.rows
        if not model.seen:
            model.survey(table.features, rows)
        self._is_usable = ~blank_records(model, model.features, rows[:, None])
        self._content = distinct(item_keys(rows))[0]
        self.pairs = candidates(table, self.search, 2 * k if table.split else k) if k else NO_PAIRS
        self.log_odds = self.score(self.pairs)

    def search(self, queries: Ints, targets: Ints, k: int) -> Ints:
        queries, targets = (rows[self._is_usable[rows]] for rows in (queries, targets))
        if not (len(queries) and len(targets)):
            return NO_PAIRS
        finder = finder_for(self.model, self.table.rows[targets])
        return distinct_pairs(found_by(finder, self.table.rows, queries, targets, k))

    def score(self, pairs: Ints) -> Floats:
        """Within one table, records that are identical are the same thing."""
        probability = pair_scores(self.model, self.table.rows, pairs)[:, PROBABILITY]
        if not self.table.split:
            probability[np.diff(self._content[pairs]).ravel() == 0] = 1
        log_odds: Floats = logit(probability.clip(1e-300, _SURE))
        return log_odds

    def similarities(self, pairs: Ints, log_odds: Floats) -> Floats:
        return pair_scores(self.model, self.table.rows, pairs)[:, SIMILARITY]

    def doubts(self, places: Ints) -> Floats:
        return np.ones(len(places))
