"""The views of numbers: scaled cosine, the factored rule and the kernel."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ..._base.types import Array, Floats, State
from ..._inputs.features import Features
from ..._inputs.records import Rows
from ..._kernels.learning.pair_loop import COSINE, SIMILARITY
from ..._kernels.learning.scaling import COUNT, observe
from ..matrices.affine_map import AffineMap, unit_rows
from ..matrices.kernel import KernelModel
from ..matrices.pair_rules import inner_rule, plain_cosines
from .text_view import WHOLE
from .view import Pairs, View

SCALED, FACTORED, KERNEL = "scaled cosine", "factored", "kernel"
MOST_CURVED = 256  # On wider items, such as embeddings, the kernel earns no weight.
_MOST_FULL, _RANK = 1024, 64


class NumberView(View):
    """Scaled cosine, the factored rule and the kernel, on all of an item's numbers together."""

    def __init__(self) -> None:
        self.linear = inner_rule("standard")
        self.curved: KernelModel | None = KernelModel({"landmarks": 256})
        self.names = [FACTORED, KERNEL]

    def applies_to(self, pairs: Pairs) -> Array:
        return pairs.has_numbers

    def grow(self, features: Features, blended: list[str]) -> list[str]:
        if features.width > _MOST_FULL >= self.linear.features.width:
            self.linear = inner_rule("standard", rank=_RANK)
        if features.width > MOST_CURVED:
            self.curved, self.names = None, [FACTORED]
        for model in filter(None, (self.linear, self.curved)):
            if features is not model.features:
                model.grow(features)
        return [SCALED] if {WHOLE, FACTORED} <= set(blended) else []  # Untrained is now TF-IDF.

    def count(self, items: Floats) -> None:
        """Learn the scaling from items that have no labels."""
        for item in items:
            observe(self.linear.scaler, item)

    def _has_scaling(self) -> bool:
        return bool(self.linear.scaler[COUNT].any())

    def run(self, pairs: Pairs, which: Array | slice) -> dict[str, Floats]:
        values = np.ascontiguousarray(pairs.rows.values[which])
        labels = pairs.labels[which] if len(pairs.labels) else pairs.labels
        ranks = pairs.are_ranked and len(labels) == len(pairs.labels)
        if not self._has_scaling() and not len(labels):  # There is nothing to scale by yet.
            return dict.fromkeys((SCALED, FACTORED), plain_cosines(values))
        rows, found = Rows.numeric(values), {}
        for name, model in zip(self.names, (self.linear, self.curved), strict=False):
            assert model
            if ranks and model is self.linear:
                scores = self.linear.rank(rows)
            else:
                scores = model.learn(rows, labels) if len(labels) else model.score(rows)
            found[name] = scores[:, SIMILARITY]
            found.setdefault(SCALED, scores[:, COSINE])
        return found

    def scaled(self) -> AffineMap:
        centre, gain, _ = self.linear.scaling()
        nothing = np.empty((0, len(gain)))
        return AffineMap(centre, gain, None, (nothing, nothing))

    def points(self, view: str, items: Rows) -> Floats:
        if not self._has_scaling():
            return unit_rows(np.nan_to_num(items.values))
        if view == SCALED:
            return self.scaled().embed(items)
        return (self.curved if view == KERNEL and self.curved else self.linear).points(items)

    def absorb(self, others: Sequence[Self]) -> None:
        """Its features are already those of all the others."""
        others = [other for other in others if other.linear.seen]
        if others and self.linear.params["rank"]:  # A mean of low-rank maps is not of low rank.
            self.linear = inner_rule("standard", rank=_RANK)
            largest = max(
                others, key=lambda other: (other.linear.features.width, other.linear.seen)
            )
            if largest.linear.params["rank"]:
                self.linear.restore(largest.linear.state())
        elif others:
            self.linear.absorb([other.linear for other in others])
        if others and self.curved:
            self.curved.absorb([other.curved for other in others if other.curved])

    def state(self) -> State:
        parts = {"linear": self.linear, "curved": self.curved}
        own = {name: part.state() | {"features": None} for name, part in parts.items() if part}
        return {"numbers": own}

    def restore(self, state: State) -> None:
        """Its features are already those that were saved."""
        names = {"features": self.linear.features.names}
        self.linear.restore(state["numbers"]["linear"] | names)
        if self.curved:
            self.curved.restore(state["numbers"]["curved"] | names)
