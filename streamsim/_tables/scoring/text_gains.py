"""What the learned similarity of text adds to TF-IDF, once it has learned a table's labels."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._base.cores import on_all_cores, slices
from ..._base.types import Array, Floats, Ints, State
from ..._kernels.text.pair_loop import LEARNED, LONE_WORDS, TF_IDF
from ..._models.matching.blend import NO_LABELS
from ..._models.matching.token_weights import TokenWeights
from ..columns.comparer import Comparer
from .labels import Labels

GAINS = 2
_FOLDS = 5
_MOST_COUNTED = 30_000  # Records that show how rare each token is.


@dataclass
class TextGains:
    """Two figures for a pair: what gCosLA added to TF-IDF, and what its lone words added to that.

    They are measured from their `mean` over the labelled pairs.
    """

    state: State  # That of the learner of text.
    mean: Floats

    @cached_property
    def _tokens(self) -> TokenWeights:
        (tokens := TokenWeights(lone_words=True)).restore(self.state)
        return tokens

    @classmethod
    def learned(cls, study: Comparer, labels: Labels) -> tuple[Self, Floats]:
        """With the figures of each labelled pair, from a learner that has not seen its label."""
        untaught = TokenWeights(lone_words=True)
        untaught.count(study.texts(np.arange(0, len(study), 1 + len(study) // _MOST_COUNTED)))
        texts = study.texts(labels.pairs)
        order = np.random.default_rng(0).permutation(len(labels.pairs))  # Some come sorted.
        gains = np.empty((len(order), GAINS))

        def taught(places: Ints) -> TokenWeights:
            tokens = copy.deepcopy(untaught)
            tokens.run(texts[places], labels.are_matches[places])
            return tokens

        def hold_out(places: Ints) -> None:
            rest = order[~np.isin(order, places)]
            gains[places] = _gains(taught(rest), texts[places])

        on_all_cores(hold_out, np.array_split(order, _FOLDS))
        return cls(taught(order).state(), gains.mean(axis=0)), gains - gains.mean(axis=0)

    def of(self, pairs: Array) -> Floats:
        """Of n × 2 texts."""
        spans = slices(len(pairs), 1000)
        parts = on_all_cores(lambda span: _gains(self._tokens, pairs[span]), spans)
        gains: Floats = np.vstack([np.empty((0, GAINS)), *parts]) - self.mean
        return gains


def _gains(tokens: TokenWeights, pairs: Array) -> Floats:
    views = tokens.run(pairs, NO_LABELS)
    return np.nan_to_num(np.diff(views[:, [TF_IDF, LEARNED, LONE_WORDS]]))
