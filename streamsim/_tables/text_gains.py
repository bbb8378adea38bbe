"""What the learned similarity of text adds to TF-IDF, once it has learned a table's labels."""

import copy

import numpy as np

from .._base.cores import on_all_cores, slices
from .._base.types import Floats, Ints
from .._kernels.text.pair_loop import LEARNED, LONE_WORDS, TF_IDF
from .._models.matching.blend import NO_LABELS
from .._models.matching.token_weights import TokenWeights
from .labels import Labels
from .table import Table

GAINS = 2
_FOLDS = 5
_MOST_COUNTED = 30_000  # Records that show how rare each token is.


class TextGains:
    """Two figures for a pair: what gCosLA added to TF-IDF, and what its lone words added to that.

    `of_labels` are those of the labelled pairs, each from a learner that has not seen its label.
    All are measured from the mean of those.
    """

    def __init__(self, table: Table, labels: Labels) -> None:
        self._texts, untaught = table.rows.texts, TokenWeights(lone_words=True)
        untaught.count(self._texts[:: 1 + len(self._texts) // _MOST_COUNTED])
        order = np.random.default_rng(0).permutation(len(labels.pairs))  # Some come sorted.

        def taught(places: Ints) -> TokenWeights:
            tokens = copy.deepcopy(untaught)
            tokens.run(self._texts[labels.pairs[places]], labels.are_matches[places])
            return tokens

        def hold_out(places: Ints) -> None:
            rest = order[~np.isin(order, places)]
            self.of_labels[places] = self._gains(taught(rest), labels.pairs[places])

        self._tokens, self.of_labels = taught(order), np.empty((len(order), GAINS))
        on_all_cores(hold_out, np.array_split(order, _FOLDS))
        self._mean = self.of_labels.mean(axis=0)
        self.of_labels -= self._mean

    def _gains(self, tokens: TokenWeights, pairs: Ints) -> Floats:
        views = tokens.run(self._texts[pairs], NO_LABELS)
        return np.nan_to_num(np.diff(views[:, [TF_IDF, LEARNED, LONE_WORDS]]))

    def of(self, pairs: Ints) -> Floats:
        spans = slices(len(pairs), 1000)
        parts = on_all_cores(lambda span: self._gains(self._tokens, pairs[span]), spans)
        gains: Floats = np.vstack([np.empty((0, GAINS)), *parts]) - self._mean
        return gains
