"""The matcher's view of an item's numbers, taken together as a vector."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..._base.types import Array, Floats, State
from ..._inputs.features import Features
from ..._inputs.names import from_saved
from ..._inputs.records import Rows
from ..._kernels.learning.pair_loop import COSINE, SIMILARITY
from ..._kernels.learning.scaling import COUNT
from ..matrices.affine_map import AffineMap, unit_rows
from ..matrices.kernel import KernelModel
from ..matrices.merging import all_features
from ..matrices.pair_rules import Factored, inner_rule, plain_cosines
from .text_view import WHOLE
from .view import Pairs, View

SCALED, FACTORED, KERNEL, LOW_RANK = "scaled cosine", "factored", "kernel", "low rank"
MOST_CURVED = 256  # On wider items, such as embeddings, the kernel earns no weight.
MOST_FULL = 1024  # Wider items get a low-rank model.
_RANK = 64
_SAVED_AS = {FACTORED: "linear", KERNEL: "curved", LOW_RANK: "low_rank"}


def _has_room(model: Any, width: int) -> bool:
    if isinstance(model, KernelModel):
        return width <= MOST_CURVED
    return width <= MOST_FULL or bool(model.params["rank"])


class NumberView(View):
    """Scaled cosine, the factored rule and the kernel.

    When items outgrow a model that has learned something, it goes on with the features that it
    has. If that is the full matrix, a low-rank model of all the features joins it.
    """

    def __init__(self, params: dict[str, Any]) -> None:
        self._scale, self._margin = params["scale"], params["margin"]
        self.models = {name: self._new_model(name, is_wide=False) for name in (FACTORED, KERNEL)}
        self.names = list(self.models)
        self._features = Features()
        self._columns: dict[str, list[int]] = {}  # For each model that doesn't take rows whole.

    def _new_model(self, name: str, is_wide: bool) -> Any:
        if name == KERNEL:
            return KernelModel({"landmarks": 256, "margin": self._margin, "scale": self._scale})
        return inner_rule(self._scale, self._margin, rank=_RANK if is_wide else None)

    @property
    def linear(self) -> Factored:
        """The matrix that has all the features."""
        model: Factored = self.models.get(LOW_RANK) or self.models[FACTORED]
        return model

    def applies_to(self, pairs: Pairs) -> Array:
        return pairs.has_numbers

    def grow(self, features: Features, blended: list[str]) -> list[str]:
        if not _has_room(full := self.linear, features.width):
            wide = self._new_model(LOW_RANK, is_wide=True)
            self.models[LOW_RANK if full.seen else FACTORED] = wide
            wide.grow(full.features)
            wide.scaler = full.scaler.copy()
            wide.set(bag_unit=full.get("bag_unit"))
        self._features, self._columns = features, {}
        for name, model in list(self.models.items()):
            own = model.features
            if not _has_room(model, features.width) and not model.seen:
                del self.models[name]
            elif _has_room(model, features.width) and own.width < features.width:
                model.grow(Features(dict.fromkeys([*own.names, *features.names])))
            if name in self.models and model.features.names != features.names:
                self._columns[name] = [features.column[n] for n in model.features.names]
        self.names = list(self.models)
        return [SCALED] if {WHOLE, FACTORED} <= set(blended) else []  # Untrained is now TF-IDF.

    def _rows_for(self, name: str, values: Floats) -> Rows:
        own = values[..., self._columns[name]] if name in self._columns else values
        return Rows.numeric(np.ascontiguousarray(own))

    def _has_scaling(self) -> bool:
        return bool(self.linear.scaler[COUNT].any())

    def run(self, pairs: Pairs, which: Array | slice) -> dict[str, Floats]:
        values, learns, found = pairs.rows.values[which], len(pairs.labels) > 0, {}
        if not learns and not self._has_scaling():
            return dict.fromkeys((SCALED, FACTORED), plain_cosines(values))
        for name, model in self.models.items():
            rows = self._rows_for(name, values)
            if pairs.are_ranked and name != KERNEL and len(rows) == len(pairs.rows):
                scores = model.rank(rows)
            else:
                scores = model.learn(rows, pairs.labels[which]) if learns else model.score(rows)
            found[name] = scores[:, SIMILARITY]
            if name != KERNEL:
                found[SCALED] = scores[:, COSINE]
        return found

    def scaled(self) -> AffineMap:
        centre, gain, _ = self.linear.scaling()
        nothing = np.empty((0, len(gain)))
        return AffineMap(centre, gain, None, (nothing, nothing))

    def points(self, name: str, items: Rows) -> Floats:
        if not self._has_scaling():
            return unit_rows(np.nan_to_num(items.values))
        if name in self.models:
            points: Floats = self.models[name].points(self._rows_for(name, items.values))
            return points
        widest = LOW_RANK if LOW_RANK in self.models else FACTORED
        return self.scaled().embed(self._rows_for(widest, items.values))

    def absorb(self, others: Sequence[Self]) -> None:
        trained = [model for other in others for model in other.models.values() if model.seen]
        kernels = [model for model in trained if isinstance(model, KernelModel)]
        wide = [model for model in trained if model.params.get("rank")]
        full = [model for model in trained if model not in kernels + wide]
        groups = {FACTORED: full or wide, KERNEL: kernels, LOW_RANK: wide if full else []}
        for name, shards in groups.items():
            if not shards:
                continue
            merged = self.models[name] = self._new_model(name, is_wide=shards is wide)
            # A mean of low-rank maps is not of low rank, and a merger may be too wide to make.
            if shards is wide or not _has_room(merged, all_features(shards).width // 2):
                merged.restore(max(shards, key=lambda shard: shard.seen).state())
            else:
                merged.absorb(shards)

    def state(self) -> State:
        own = {}
        for name, model in self.models.items():  # Most have the matcher's features.
            listed = {} if name in self._columns else {"features": None}
            own[_SAVED_AS[name]] = model.state() | listed
        return {"numbers": own}

    def restore(self, state: State) -> None:
        saved = {name: state["numbers"].get(key) for name, key in _SAVED_AS.items()}
        self.models = {}
        for name, own in saved.items():
            if own:
                names = list(map(from_saved, own["features"] or self._features.names))
                is_wide = name == LOW_RANK or (not saved[LOW_RANK] and len(names) > MOST_FULL)
                self.models[name] = self._new_model(name, is_wide)
                self.models[name].restore(own | {"features": names})
        self.grow(self._features, [])
