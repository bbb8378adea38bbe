"""The matcher's view of single numbers beside text, such as a price or a year."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..._base.archive import restored
from ..._base.types import Array, Floats, State
from ..._inputs.features import Features
from ..._kernels.learning.closeness import closeness
from ..._kernels.learning.scaling import new_scaler
from ..matrices.merging import pooled_scaler
from .text_view import fields_among
from .view import Pairs, View

SIZE = "size of "  # The field's name follows.


class SizeView(View):
    """How close two numbers are, for each field that has a view of its text and holds numbers."""

    names = ()

    def __init__(self, params: dict[str, Any]) -> None:
        self.fields: list[str] = []
        self.spreads = new_scaler(0)  # Of their logarithms.

    def applies_to(self, pairs: Pairs) -> Array:
        return pairs.has_text

    def run(self, pairs: Pairs, which: Array | slice) -> dict[str, Floats]:
        if not self.fields:
            return {}
        own = pairs.rows.values[which][:, :, [self._column[name] for name in self.fields]]
        found = np.empty((len(own), len(self.fields)))
        closeness(self.spreads, np.ascontiguousarray(own), bool(len(pairs.labels)), found)
        return {SIZE + name: found[:, j] for j, name in enumerate(self.fields)}

    def grow(self, features: Features, blended: list[str]) -> list[str]:
        self._column = features.column
        new = [n for n in fields_among(blended) if n in features.column and n not in self.fields]
        self.fields = self.fields + new
        self.spreads = np.hstack([self.spreads, new_scaler(len(new))])
        return [SIZE + name for name in new]

    def absorb(self, others: Sequence[Self]) -> None:
        columns = [np.array([*map(self.fields.index, other.fields)], int) for other in others]
        self.spreads = pooled_scaler([other.spreads for other in others], columns, len(self.fields))

    def state(self) -> State:
        return {"sizes": self.fields, "spreads": self.spreads}

    def restore(self, state: State) -> None:
        self.fields = state["sizes"]
        self.spreads = restored(state["spreads"], like=new_scaler(len(self.fields)))
