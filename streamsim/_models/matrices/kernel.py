"""Kernel gCosLA: the factored rule on landmark coordinates."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..._base import checks
from ..._base.archive import restored
from ..._base.blas_threads import one_thread
from ..._base.types import Array, Floats, State
from ..._inputs.features import Features
from ..._inputs.names import from_saved
from ..._inputs.records import Rows, widen
from ..._kernels.learning.pair_loop import COSINE
from ..composite import Composite
from ..model import signed
from .affine_map import unit_rows
from .landmarks import Landmarks, auto_scaling, robust_scaling, scaled
from .merging import all_features, merge_scalars
from .pair_rules import inner_rule, plain_cosines

MOST_FEATURES = 1024
MEMORY = 1024  # Pairs. A refit learns them again.
_FIRST_FITS = (16, 64, 256, MEMORY)
_MISFIT = 1.5
_WIDE_SPREAD, _LEAST_CURVE = 0.3, 0.1
_LEAST_SHARE = 0.01  # Of recent items. A new feature that fewer have is not worth a new map.
_RESCALED, _SHIFTED = 10.0, 3.0
_AT_ONCE = 128  # Pairs whose coordinates stay in cache.


class KernelModel(Composite):
    """The factored rule on a kernel map. Until it has fitted its first map it is plain cosine."""

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        self._seen = 0
        self._has_drifted = False  # The map may then be of a sample from both sides of the change.
        self._recent, self._labels = np.empty((MEMORY, 2, 0)), np.zeros(MEMORY)
        self._start(None)

    def _start(self, landmarks: Landmarks | None) -> None:
        self.landmarks, self._usual_misfit = landmarks, 0.0
        self.rule = inner_rule("none", self.params["margin"], max_step=0.7)
        self.rule.grow(Features(range(landmarks.size if landmarks else 0)))
        if landmarks:  # Coordinates are near 1 in size, and 32 bits keep the matrices in cache.
            self.rule.matrices = self.rule.matrices.astype(np.float32)

    @property
    def seen(self) -> int:
        return self._seen

    def check_width(self, width: int) -> None:
        if width > MOST_FEATURES:
            raise ValueError(
                f"{width:,} features are over the limit of {MOST_FEATURES:,} for the kernel "
                "learner; use the matcher, or the factored learner with a rank"
            )

    def grow(self, features: Features) -> None:
        self.check_width(features.width)
        self._recent, self.features = widen(self._recent, features.width), features

    def learn(self, rows: Rows, codes: Array) -> Floats:
        scores, start = np.empty((len(rows), 3)), 0
        while start < len(rows):
            slot = self._seen % MEMORY
            due = next((n for n in _FIRST_FITS if n > self._seen), self._seen - slot + MEMORY)
            span = slice(start, start := min(len(rows), start + due - self._seen))
            pairs, labels = rows.values[span], signed(codes[span])
            scores[span] = self._run(pairs, labels)
            self._recent[slot : slot + len(pairs)] = pairs
            self._labels[slot : slot + len(pairs)] = labels
            self._seen += len(pairs)
            if self._seen == due:
                with one_thread:
                    self._review()
        return scores

    def score(self, rows: Rows) -> Floats:
        return self._run(rows.values, None)

    def _run(self, pairs: Floats, labels: Array | None) -> Floats:
        if self.landmarks is None:
            return self.rule.score(Rows.numeric(np.array(pairs, order="C")))
        scores = np.empty((len(pairs), 3))
        for start in range(0, len(pairs), _AT_ONCE):
            span = slice(start, start + _AT_ONCE)
            mapped = Rows.numeric(self.landmarks(pairs[span]))
            if labels is None:
                scores[span] = self.rule.score(mapped)
            else:
                scores[span] = self.rule.learn(mapped, labels[span])
            scores[span, COSINE] = plain_cosines(mapped.values[:, :, self.landmarks.linear])
        return scores

    def kept(self) -> tuple[Floats, Array]:
        """The recent pairs and their labels, oldest first."""
        slots = np.arange(max(0, self._seen - MEMORY), self._seen) % MEMORY
        return self._recent[slots], self._labels[slots]

    def _review(self) -> None:
        pairs, labels = self.kept()
        sample = pairs.reshape(2 * len(pairs), -1)
        if not sample.size:
            return
        is_due = self._has_drifted or self._seen in _FIRST_FITS
        self._has_drifted = not is_due and self._is_stale(sample)
        if is_due or self._has_drifted:
            self._start(self._fitted(sample))
            self._run(pairs, labels)

    def _scaling(self, sample: Floats) -> tuple[Floats, Floats]:
        return (auto_scaling if self.params["scale"] == "auto" else robust_scaling)(sample)

    def _fitted(self, sample: Floats) -> Landmarks:
        """From the items of pairs. Landmarks lie too far apart to tell near-matches from matches.

        So where the pairs' plain cosines lie close together, the map is mostly linear.
        """
        (centre, gain), curve = self._scaling(sample), 1.0
        if self.params["scale"] == "auto":
            pairs = scaled(sample, centre, gain).reshape(len(sample) // 2, 2, -1)
            curve = np.clip((plain_cosines(pairs).std() / _WIDE_SPREAD) ** 2, _LEAST_CURVE, 1)
        return Landmarks.fit(sample, self.params["landmarks"], centre, gain, curve)

    def _is_stale(self, sample: Floats) -> bool:
        """Whether items have moved off the landmarks, or a feature is new or in other units."""
        if self.landmarks is None:
            return True
        old, p = self.landmarks, len(self.landmarks.gain)
        centre, gain = self._scaling(sample)
        least, most = np.minimum(old.gain, gain[:p]), np.maximum(old.gain, gain[:p])
        rescaled = (least > 0) & (most > _RESCALED * least)
        shifted = abs(centre[:p] - old.centre) * least > _SHIFTED
        misfit = old.misfit(sample)
        self._usual_misfit = self._usual_misfit or misfit
        is_new = (gain[p:] > 0) & (np.isnan(sample[:, p:]).mean(axis=0) < 1 - _LEAST_SHARE)
        has_changed = (rescaled | shifted).any() or is_new.any()
        return bool(has_changed or misfit > _MISFIT * self._usual_misfit)

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        if self.landmarks is None:
            return unit_rows(np.nan_to_num(items.values))
        return self.rule.points(Rows.numeric(self.landmarks(items.values)))

    def calibration(self) -> dict[str, Any]:
        return self.rule.calibration()

    def absorb(self, shards: Sequence[Self]) -> None:
        """Fit a map Φ to the pooled items, and for each shard a T with ΦT as its coordinates.

        The sum of the TATᵀ then learns the pooled pairs, which mends what Φ could not express.
        """
        self.grow(all_features([self, *shards]))
        names, kept = (shard.features.names for shard in shards), [s.kept() for s in shards]
        pooled = [
            self.features.arranged(n, own)[1] for n, (own, _) in zip(names, kept, strict=True)
        ]
        order = np.random.default_rng(0).permutation(sum(map(len, pooled)))[: 8 * MEMORY]
        pairs, labels = np.concatenate(pooled)[order], np.concatenate([y for _, y in kept])[order]
        self._seen = sum(shard.seen for shard in shards)
        self._recent[: len(pairs)], self._labels[: len(pairs)] = pairs[:MEMORY], labels[:MEMORY]
        if not (trained := [shard for shard in shards if shard.landmarks]):
            return
        with one_thread:
            sample = pairs.reshape(2 * len(pairs), -1)
            self._start(landmarks := self._fitted(sample))
            # Points between the items make it agree with the shards on new items too.
            sample = np.vstack([sample, 0.7 * sample + 0.3 * np.roll(sample, 2, axis=0)])
            mapped = landmarks(sample)
            gram = mapped.T @ mapped + 1e-6 * len(sample) * np.eye(landmarks.size)
            A = np.zeros(gram.shape)
            for shard in shards:
                if shard.landmarks:
                    own = sample[:, [self.features.column[name] for name in shard.features.names]]
                    T = np.linalg.solve(gram, mapped.T @ shard.landmarks(own))
                    part = T @ shard.rule.average() @ T.T
                    A += shard.seen * part / np.vdot(part, gram)  # Each embeds at the same length.
        self.rule.set_matrix(A * len(A) / np.trace(A))
        merge_scalars(self.rule, [shard.rule for shard in trained])
        self._run(pairs, labels)

    def state(self) -> State:
        return {
            "features": list(self.features.names),
            "seen": self._seen,
            "recent": self._recent[: self._seen],
            "labels": self._labels[: self._seen],
            "has_drifted": self._has_drifted,
            "usual_misfit": self._usual_misfit,
            "landmarks": self.landmarks and self.landmarks.state(),
            "rule": self.rule.state(),
        }

    def restore(self, state: State) -> None:
        self.grow(Features(map(from_saved, state["features"])))
        self._start(state["landmarks"] and Landmarks.from_state(state["landmarks"]))
        checks.whole("seen", seen := state["seen"], 0)
        checks.length(len(state["rule"]["features"]), self.rule.features.width)
        checks.whole(
            "the map's width",
            len(self.landmarks.gain) if self.landmarks else 0,
            0,
            self.features.width,
        )
        self._seen, self._usual_misfit = seen, state["usual_misfit"]
        self._has_drifted = state["has_drifted"]
        self._recent[:seen] = restored(state["recent"], like=self._recent[:seen])
        self._labels[:seen] = restored(state["labels"], like=self._labels[:seen])
        self.rule.restore(state["rule"])
