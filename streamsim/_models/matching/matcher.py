"""The matcher: several ways of comparing two items, and a learned blend of them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..._base.types import Array, Floats, State
from ..._inputs.encoders import Encoded
from ..._inputs.features import Features
from ..._inputs.names import from_saved
from ..._inputs.records import Rows
from ..composite import Composite
from ..matrices.affine_map import unit_rows
from ..matrices.merging import all_features
from ..model import ONE_LABEL
from .blend import NO_LABELS, Blend
from .number_view import FACTORED, SCALED, NumberView
from .size_view import SizeView
from .text_view import UNTRAINED, WHOLE, TextView
from .token_weights import TokenWeights
from .view import Pairs, View

VIEWS: tuple[type[View], ...] = (TextView, NumberView, SizeView)

# With no labels: the similarity that is taken for a probability of a half, and the slope there.
_EVEN_ODDS_ON_TEXT, _EVEN_ODDS_ON_NUMBERS = (0.5, 20.0), (0.99, 400.0)
_LEAST_BESIDE_TEXT = 3  # Fewer numbers than this are only compared one by one.
_NO, _YES = np.zeros(1, bool), np.ones(1, bool)
# The keys of a state, in the order that its fingerprint takes them. Other views' keys follow.
_KEYS = "features", "seen", "waiting", "sizes", "spreads", "text", "numbers", "blend"


class MatcherModel(Composite):
    """A model of any records, which blends the similarities of all the `VIEWS`."""

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        self._seen = 0
        self.views: dict[type[View], Any] = {kind: kind(params) for kind in VIEWS}
        self.blend = Blend(UNTRAINED)
        # These two also give dense points, and say whether a stream is mostly text.
        self.text: TokenWeights = self.views[TextView].tokens
        self.numbers: NumberView = self.views[NumberView]

    @property
    def seen(self) -> int:
        return self._seen

    @property
    def counts_unknown(self) -> bool:
        return bool(self.numbers.linear.seen) and self.numbers.linear.counts_unknown

    def grow(self, features: Features) -> None:
        self.check_width(features.width)
        self.features = features
        for view in self.views.values():
            self.blend.add(view.grow(features, self.blend.names))

    def learn(self, rows: Rows, codes: Array, are_ranked: bool = False) -> Floats:
        pairs, joiners = self._pairs(rows, codes), defaultdict[int, list[str]](list)
        pairs.are_ranked = are_ranked
        for view in self.views.values():
            for place, name in view.joiners(pairs, self.blend.names):
                joiners[place].append(name)
        self._seen += len(rows)
        if not joiners:
            return self._run(pairs)
        scores, start = [], 0
        for place in sorted(joiners):
            scores.append(self._run(pairs[start:place]))
            self.blend.add(joiners[start := place])
            self.grow(self.features)
        return np.vstack([*scores, self._run(pairs[start:])])

    def learn_record(self, encoded: Encoded, is_similar: bool) -> Sequence[float]:
        """As `learn`, with less work for a pair that only the view of numbers has a word on."""
        rows, width = encoded.rows(2), self.features.width
        pair = Pairs(rows, ONE_LABEL[is_similar], _NO, _YES, _NO)
        if (
            encoded.texts
            or self.blend.names[1:] != self.numbers.names
            or math.isnan(rows.values.item(0) + rows.values.item(width))
            or sum(view.applies_to(pair) is not _NO for view in self.views.values()) > 1
        ):
            return super().learn_record(encoded, is_similar)
        found = self.numbers.run(pair, slice(None))
        self._seen += 1
        views = np.array([[found[name][0] for name in (SCALED, *self.numbers.names)]])
        return list(self.blend.run(views, pair.labels)[0].tolist())

    def learn_ranking(self, pairs: Rows) -> None:
        self.learn(pairs, np.arange(len(pairs)) == 0, are_ranked=True)

    def score(self, rows: Rows) -> Floats:
        return self._run(self._pairs(rows, NO_LABELS))

    def similarities_by_view(self, rows: Rows) -> Floats:
        return self._similarities(self._pairs(rows, NO_LABELS))

    def _pairs(self, rows: Rows, labels: Array) -> Pairs:
        has_text: Any = rows.texts.astype(bool).any(axis=1)
        if len(labels) > 1:  # Each is learned before the next.
            with_text = self.text.pairs + np.cumsum(has_text) - has_text
            text_is_usual = 2 * with_text > self._seen + np.arange(len(rows))
        else:
            text_is_usual = np.full(len(rows), 2 * self.text.pairs > self._seen)
        known = rows.values[:, :, : self.features.width if self._seen or len(labels) else None]
        has_numbers: Any = (known == known).any(axis=2).all(axis=1)
        if known.shape[2] < _LEAST_BESIDE_TEXT:
            has_numbers &= ~(has_text | text_is_usual)
        return Pairs(rows, labels, has_text, has_numbers, text_is_usual)

    def _run(self, pairs: Pairs) -> Floats:
        return self.blend.run(self._similarities(pairs), pairs.labels)

    def _similarities(self, pairs: Pairs) -> Floats:
        """A column for each name in the blend. One that a pair lacks is the whole record's."""
        count = len(pairs.rows)
        found = defaultdict[str, Floats](lambda: np.full(count, np.nan))
        for view in self.views.values():
            which = view.applies_to(pairs)
            applicable = count if which is None else np.count_nonzero(which)
            if applicable == count > 0:
                found.update(view.run(pairs, slice(None)))
            elif applicable:
                for name, similarities in view.run(pairs, which).items():
                    found[name][which] = similarities
        for of_text, of_numbers in (UNTRAINED, SCALED), (WHOLE, FACTORED):
            if np.count_nonzero(lacking := np.isnan(found[of_text])):
                is_void = pairs.text_is_usual | np.isnan(found[of_numbers])
                found[of_text][lacking] = np.where(is_void, 0, found[of_numbers])[lacking]
        columns = np.array([found[name] for name in self.blend.names])
        return np.where(np.isnan(columns), found[WHOLE], columns).T

    def has_vectors(self) -> bool:
        return not self.text.pairs

    def favours_text(self) -> bool:
        return not self._seen or self.dense_shares().get(WHOLE, 0) >= 0.5

    def shares(self) -> dict[str, float]:
        return self.blend.shares()

    def dense_shares(self) -> dict[str, float]:
        """The views of numbers that count. The others are taken for what they fall back on."""
        shares, worded = defaultdict[str, float](float), 2 * self.text.pairs > self._seen
        for name, share in self.blend.shares().items():
            if name != SCALED and name not in self.numbers.models:
                name = WHOLE if worded else SCALED if name == UNTRAINED else FACTORED
            shares[name] += share
        return {name: share for name, share in shares.items() if share}

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        parts = []
        for name, share in self.dense_shares().items():
            if name == WHOLE:
                points = self.text.sketch(items.texts, learned=self.blend.shares()[UNTRAINED] < 1)
            else:
                points = self.numbers.points(name, items)
                points[np.isnan(items.values).all(axis=1)] = 0
            parts.append(np.sqrt(share) * points)
        return unit_rows(np.hstack(parts)) if self.text.pairs else np.hstack(parts)

    def field_names(self) -> set[str]:
        return super().field_names() | self.text.names | {n.split(".")[0] for n in self.text.names}

    def survey(self, features: Features, items: Rows) -> None:
        self.grow(features)
        worded = 2 * np.count_nonzero(items.texts) > len(items)
        if worded:
            self.text.count(items.texts)
        else:
            self.numbers.linear.fit_scaling(items.values)
        self.blend.assume(*(_EVEN_ODDS_ON_TEXT if worded else _EVEN_ODDS_ON_NUMBERS))

    def calibration(self) -> dict[str, Any]:
        return self.blend.calibration()

    def weights(self) -> dict[str, float]:
        counts = self.blend.shares().get(FACTORED)
        return self.numbers.models[FACTORED].weights() if counts else {}

    def warnings(self) -> list[str]:
        return self.numbers.linear.warnings()

    def absorb(self, shards: Sequence[Self]) -> None:
        self._seen = sum(shard.seen for shard in shards)
        self.blend.absorb([shard.blend for shard in shards], [shard.seen for shard in shards])
        self.grow(all_features(shards))
        for kind, view in self.views.items():
            view.absorb([shard.views[kind] for shard in shards])
        self.grow(self.features)

    def state(self) -> State:
        state = dict.fromkeys(_KEYS) | {"features": list(self.features.names), "seen": self._seen}
        for view in self.views.values():
            state |= view.state()
        return state | {"blend": self.blend.state()}

    def restore(self, state: State) -> None:
        self.grow(Features(map(from_saved, state["features"])))
        self._seen = state["seen"]
        for view in self.views.values():
            view.restore(state)
        self.blend.restore(state["blend"])
