"""The matcher's view of text."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from ..._base.types import Array, Floats, State
from ..._inputs.features import Features
from ..._inputs.names import spelling_key
from ..._kernels.text.pair_loop import LEARNED, LONE_WORDS, TF_IDF
from .token_weights import TokenWeights
from .view import Pairs, View

UNTRAINED, WHOLE, LONE = "untrained", "whole text", "lone words"
FIELD = "text of "  # The field's name follows.
_MOST_FIELDS, _MOST_WAITING = 24, 256


def fields_among(blended: list[str]) -> list[str]:
    return [name.removeprefix(FIELD) for name in blended if name.startswith(FIELD)]


class TextView(View):
    """TF-IDF and the learned cosine of a whole record, and the learned cosine of each field.

    A field joins with the second pair that has it on both sides, so a stray key gets no view.
    """

    names = WHOLE, LONE

    def __init__(self, params: dict[str, Any]) -> None:
        self.tokens = TokenWeights(lone_words=True)
        self._waiting: list[str] = []  # Fields that one pair has had.

    def applies_to(self, pairs: Pairs) -> Array:
        return pairs.has_text

    def run(self, pairs: Pairs, which: Array | slice) -> dict[str, Floats]:
        labels = pairs.labels[which] if len(pairs.labels) else pairs.labels
        found = self.tokens.run(pairs.rows.texts[which], labels).T
        fields = {FIELD + name: found[LEARNED + j] for name, j in self.tokens.fields.items()}
        return {UNTRAINED: found[TF_IDF], LONE: found[LONE_WORDS], WHOLE: found[LEARNED]} | fields

    def joiners(self, pairs: Pairs, blended: list[str]) -> Iterator[tuple[int, str]]:
        yield from super().joiners(pairs, blended)
        known = set(map(spelling_key, self.tokens.fields))
        for place in np.flatnonzero(pairs.has_text).tolist():
            left, right = pairs.rows.texts[place]
            room = _MOST_FIELDS - len(known)
            if not (left and right and room) or len(left) == len(right) == 1:
                continue
            shared = set(map(spelling_key, right)) - known
            if new := sorted(name for name in left if spelling_key(name) in shared):
                again = [name for name in new if name in self._waiting]
                self._waiting = [n for n in self._waiting + new if n not in again][-_MOST_WAITING:]
                known.update(map(spelling_key, again[:room]))
                yield from ((place, FIELD + name) for name in again[:room])

    def grow(self, features: Features, blended: list[str]) -> list[str]:
        for name in fields_among(blended):
            self.tokens.add_field(name)
        return []

    def absorb(self, others: Sequence[Self]) -> None:
        self.tokens.absorb([other.tokens for other in others])

    def state(self) -> State:
        return {"waiting": self._waiting, "text": self.tokens.state()}

    def restore(self, state: State) -> None:
        self._waiting = state["waiting"]
        self.tokens.restore(state["text"])
