"""The matcher: views that follow from the fields, and their blend."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from ..._base.archive import restored
from ..._base.settings import MOST_LOW_RANK_FEATURES
from ..._base.types import Array, Floats, Item, State
from ..._inputs.features import Features
from ..._inputs.mixed_items import split
from ..._inputs.names import from_saved
from ..._inputs.records import Rows, Text
from ..._kernels.learning.closeness import closeness
from ..._kernels.learning.scaling import new_scaler
from ..._kernels.text import pair_loop
from ..composite import Composite
from ..matrices.affine_map import unit_rows
from ..matrices.merging import all_features, pooled_scaler
from ..model import Encoded
from .blend import NO_LABELS, Blend
from .number_views import FACTORED, KERNEL, SCALED, NumberViews
from .text_views import TextViews

UNTRAINED, WHOLE, LONE = "untrained", "whole text", "lone words"
FIELD, NUMBER = "text of ", "size of "
MOST_FIELD_VIEWS = 24
_MOST_WAITING = 256
# With no labels: the similarity that is taken for a probability of a half, and the slope there.
_EVEN_ODDS_ON_TEXT, _EVEN_ODDS_ON_NUMBERS = (0.5, 20.0), (0.99, 400.0)
_LEAST_BESIDE_TEXT = 3  # Fewer numbers than this are only compared one by one.


class MatcherModel(Composite):
    """A view joins the blend with the first pair that has it, and a field's with the second."""

    kind = "matcher"
    reads_text = True

    def __init__(self, params: dict[str, Any]) -> None:
        self.params, self.classes, self.features = params, {}, Features()
        self.text, self.numbers = TextViews(lone_words=True), NumberViews()
        self.blend = Blend(UNTRAINED)
        self._seen = self._ranked = 0  # The second is the pairs of a ranking that is being learned.
        self._waiting: list[str] = []  # Fields that one pair has had.
        self._sizes: list[str] = []  # Fields whose numbers are compared,
        self._spreads = new_scaler(0)  # and the spreads of their logarithms.

    @property
    def seen(self) -> int:
        return self._seen

    def encode(self, items: Sequence[Item], features: Features | None = None) -> Encoded:
        numbers, texts = zip(*map(split, items), strict=True)
        features = features or self.features
        for item, own, text in zip(items, numbers, texts, strict=True):
            if isinstance(item, list | tuple | np.ndarray) and own is not item and not text:
                features = features.encode([[0.0] * len(item)])[0]  # A vector with gaps.
        return Encoded(*features.encode(numbers), texts if any(texts) else ())

    def takes_columns(self, names: Sequence[Hashable]) -> bool:
        return True

    def check_width(self, width: int) -> None:
        if width > MOST_LOW_RANK_FEATURES:
            raise ValueError(f"{width:,} numbers are over the limit of {MOST_LOW_RANK_FEATURES:,}")

    def grow(self, features: Features) -> None:
        self.check_width(features.width)
        self.numbers.grow(features)
        self.features = features
        self._add_views([], [])

    def _add_views(self, views: Sequence[str], fields: Sequence[str]) -> None:
        for name in fields:
            self.text.add_field(name)
        sizes = [n for n in self.text.fields if n in self.features.column and n not in self._sizes]
        self._sizes = self._sizes + sizes
        self._spreads = np.hstack([self._spreads, new_scaler(len(sizes))])
        self.blend.add([*views, *(FIELD + n for n in fields), *(NUMBER + n for n in sizes)])
        if {WHOLE, FACTORED} <= set(self.blend.names):  # The untrained view is now TF-IDF.
            self.blend.add([SCALED])

    def _kinds(self, rows: Rows, learns: bool) -> Array:
        """For each pair: whether it has text, whether most have, and whether to use numbers."""
        worded = rows.texts.astype(bool).any(axis=1)
        before = self.text.pairs + learns * (np.cumsum(worded) - worded)
        usual = 2 * before > self._seen + learns * np.arange(len(rows))
        known = rows.values[:, :, : self.features.width if self._seen or learns else None]
        numeric = np.all(np.any(known == known, axis=2), axis=1)
        if known.shape[2] < _LEAST_BESIDE_TEXT:
            numeric &= ~(worded | usual)
        return np.column_stack([worded, usual, numeric])

    def _recurring(self, left: Text, right: Text) -> list[str]:
        """The fields that this pair earns a view."""
        room = MOST_FIELD_VIEWS - len(self.text.fields)
        if not (left and right and room) or len(left) == len(right) == 1:
            return []
        new = sorted((left.keys() & right.keys()) - self.text.fields.keys())
        again = [name for name in new if name in self._waiting]
        if new:
            first = [name for name in new if name not in again]
            self._waiting = [n for n in self._waiting + first if n not in again][-_MOST_WAITING:]
        return again[:room]

    def learn(self, rows: Rows, codes: Array) -> Floats:
        kinds, scores, start = self._kinds(rows, learns=True), [], 0
        worded, _, numeric = kinds.T
        for i in sorted({*np.flatnonzero(worded).tolist(), int(numeric.argmax())}):
            views = [WHOLE, LONE] if worded[i] and WHOLE not in self.blend.names else []
            views += self.numbers.names() if numeric[i] and FACTORED not in self.blend.names else []
            if (fields := self._recurring(*rows.texts[i])) or views:
                scores.append(self._run(rows[start:i], kinds[start:i], codes[start:i]))
                self._add_views(views, fields)
                start = i
        self._seen += len(rows)
        return np.vstack([*scores, self._run(rows[start:], kinds[start:], codes[start:])])

    def learn_ranking(self, pairs: Rows) -> None:
        self._ranked = len(pairs)
        super().learn_ranking(pairs)
        self._ranked = 0

    def score(self, rows: Rows) -> Floats:
        return self._run(rows, self._kinds(rows, learns=False), NO_LABELS)

    def similarities_by_view(self, rows: Rows) -> Floats:
        return self._views(rows, self._kinds(rows, learns=False), NO_LABELS)

    def _run(self, rows: Rows, kinds: Array, labels: Array) -> Floats:
        return self.blend.run(self._views(rows, kinds, labels), labels)

    def _views(self, rows: Rows, kinds: Array, labels: Array) -> Floats:
        """A column for each view. One that a pair lacks falls back on the whole record's."""
        worded, usual, numeric = kinds.T
        names = dict.fromkeys([*self.blend.names, WHOLE, SCALED, FACTORED])
        column = {name: j for j, name in enumerate(names)}
        found = np.full((len(rows), len(names)), np.nan)

        def fill(which: Any, views: Any) -> None:
            which = slice(None) if which.all() else which
            for name, similarities in views:
                if name in column:
                    found[which, column[name]] = similarities

        if worded.any():
            own = labels[worded] if len(labels) else labels
            order = {
                pair_loop.TF_IDF: UNTRAINED,
                pair_loop.LONE_WORDS: LONE,
                pair_loop.LEARNED: WHOLE,
            }
            order |= {pair_loop.LEARNED + j: FIELD + name for name, j in self.text.fields.items()}
            similarities = self.text.run(rows.texts[worded], own)
            fill(worded, ((name, similarities[:, j]) for j, name in order.items()))
            fill(worded, self._closeness(rows.values[worded], bool(len(labels))))
        if numeric.any():
            own = labels[numeric] if len(labels) else labels
            fill(
                numeric,
                self.numbers.run(
                    np.ascontiguousarray(rows.values[numeric]), own, len(own) == self._ranked > 0
                ).items(),
            )
        for text, numbers in (UNTRAINED, SCALED), (WHOLE, FACTORED):
            if (lacking := np.isnan(found[:, column[text]])).any():
                stand_in = found[:, column[numbers]]
                found[lacking, column[text]] = np.where(usual | np.isnan(stand_in), 0, stand_in)[
                    lacking
                ]
        return np.where(np.isnan(found), found[:, [column[WHOLE]]], found)[
            :, : len(self.blend.names)
        ]

    def _closeness(self, pairs: Floats, learns: bool) -> list[tuple[str, Floats]]:
        found = np.empty((len(pairs), len(self._sizes)))
        if self._sizes:
            own = pairs[:, :, [self.features.column[name] for name in self._sizes]]
            closeness(self._spreads, np.ascontiguousarray(own), learns, found)
        return [(NUMBER + name, found[:, j]) for j, name in enumerate(self._sizes)]

    def has_vectors(self) -> bool:
        return not self.text.pairs

    def dense_shares(self) -> dict[str, float]:
        """The views of numbers that count. The others are taken for what they fall back on."""
        shares, worded = defaultdict[str, float](float), 2 * self.text.pairs > self._seen
        for name, share in self.views().items():
            if name not in (SCALED, FACTORED, KERNEL):
                name = WHOLE if worded else SCALED if name == UNTRAINED else FACTORED
            shares[name] += share
        return {name: share for name, share in shares.items() if share}

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        parts = []
        for name, share in self.dense_shares().items():
            if name == WHOLE:
                points = self.text.sketch(items.texts, learned=self.views()[UNTRAINED] < 1)
            else:
                points = self.numbers.points(name, items)
                points[np.isnan(items.values).all(axis=1)] = 0
            parts.append(np.sqrt(share) * points)
        return unit_rows(np.hstack(parts)) if self.text.pairs else np.hstack(parts)

    def field_names(self) -> set[str]:
        return super().field_names() | self.text.names | {n.split(".")[0] for n in self.text.names}

    def survey(self, features: Features, items: Rows) -> None:
        """With no labels, fit the untrained view to the items that it is to search."""
        self.grow(features)
        worded = 2 * np.count_nonzero(items.texts) > len(items)
        if worded:
            self.text.count(items.texts)
        else:
            self.numbers.count(items.values)
        self.blend.assume(*(_EVEN_ODDS_ON_TEXT if worded else _EVEN_ODDS_ON_NUMBERS))

    def calibration(self) -> dict[str, Any]:
        return self.blend.calibration()

    def views(self) -> dict[str, float]:
        return self.blend.shares()

    def weights(self) -> dict[str, float]:
        return self.numbers.linear.weights() if self.views().get(FACTORED) else {}

    def warnings(self) -> list[str]:
        return self.numbers.linear.guard_reports()

    def absorb(self, shards: Sequence[Self]) -> None:
        self.grow(all_features(shards))
        self._seen = sum(shard.seen for shard in shards)
        self.text.absorb([shard.text for shard in shards])
        self.numbers.absorb([shard.numbers for shard in shards])
        self.numbers.grow(self.features)
        self.blend.absorb([shard.blend for shard in shards], [shard.seen for shard in shards])
        self._add_views([], [])
        states = [shard.state() for shard in shards]
        columns = [np.array([self._sizes.index(n) for n in s["sizes"]], int) for s in states]
        self._spreads = pooled_scaler([s["spreads"] for s in states], columns, len(self._sizes))

    def state(self) -> State:
        return {
            "features": list(self.features.names),
            "seen": self._seen,
            "waiting": self._waiting,
            "sizes": self._sizes,
            "spreads": self._spreads,
            "text": self.text.state(),
            "numbers": self.numbers.state(),
            "blend": self.blend.state(),
        }

    def restore(self, state: State) -> None:
        self.grow(Features(map(from_saved, state["features"])))
        self._seen, self._waiting, self._sizes = state["seen"], state["waiting"], state["sizes"]
        self._spreads = restored(state["spreads"], like=new_scaler(len(self._sizes)))
        self.text.restore(state["text"])
        self.numbers.restore(state["numbers"])
        self.blend.restore(state["blend"])
