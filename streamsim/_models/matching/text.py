"""gCosLA on text: one learned view of the whole record."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..._base.types import Array, Floats, State
from ..._inputs.features import Features
from ..._inputs.records import Rows
from ..._kernels.learning.pair_loop import COSINE
from ..._kernels.text.pair_loop import LEARNED, TF_IDF
from ..composite import Composite
from .blend import NO_LABELS, Blend
from .token_weights import TokenWeights


class TextModel(Composite):
    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        self.text, self.blend = TokenWeights(lone_words=False), Blend("whole text")

    @property
    def seen(self) -> int:
        return self.text.pairs

    def learn(self, rows: Rows, codes: Array) -> Floats:
        found = np.nan_to_num(self.text.run(rows.texts, codes))
        scores = self.blend.run(found[:, LEARNED:], codes)
        scores[:, COSINE] = found[:, TF_IDF]
        return scores

    def score(self, rows: Rows) -> Floats:
        return self.learn(rows, NO_LABELS)

    def has_vectors(self) -> bool:
        return False

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        return self.text.sketch(items.texts, learned=True)

    def field_names(self) -> set[str]:
        return self.text.names

    def calibration(self) -> dict[str, Any]:
        return self.blend.calibration()

    def absorb(self, shards: Sequence[Self]) -> None:
        self.text.absorb([shard.text for shard in shards])
        self.blend.absorb([shard.blend for shard in shards], [shard.seen for shard in shards])

    def state(self) -> State:
        return {"text": self.text.state(), "blend": self.blend.state()}

    def restore(self, state: State) -> None:
        self.text.restore(state["text"])
        self.blend.restore(state["blend"])
