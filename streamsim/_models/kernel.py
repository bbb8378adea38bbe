"""Kernel gCosLA: the factored rule on landmark coordinates."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._base import checks
from .._base.archive import restored
from .._base.blas_threads import one_thread
from .._base.types import Array, Floats, State
from .._inputs.features import Features
from .._inputs.names import from_saved
from .._inputs.records import Rows, widen
from .._kernels.learning.pair_loop import COSINE
from .affine_map import unit_rows
from .composite import Composite
from .landmarks import Landmarks, robust_scaling
from .matrix_merging import all_features, merge_scalars
from .pair_rules import inner_rule, plain_cosines

MOST_FEATURES = 1024
MEMORY = 1024  # Pairs. A refit learns them again.
_FIRST_FITS = (16, 64, 256, MEMORY)
_MISFIT = 1.5
_RESCALED = 10.0
_AT_ONCE = 128  # Pairs whose coordinates stay in cache.


class KernelModel(Composite):
    """Until its first map it is plain cosine."""

    kind = "kernel"

    def __init__(self, params: dict[str, Any]) -> None:
        self.params, self.classes, self.features = params, {}, Features()
        self._seen = 0
        self._recent, self._labels = np.empty((MEMORY, 2, 0)), np.zeros(MEMORY, bool)
        self._start(None)

    def _start(self, landmarks: Landmarks | None) -> None:
        self.landmarks, self._usual_misfit = landmarks, 0.0
        self.rule = inner_rule("none", max_step=0.7)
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
            pairs, labels = rows.values[span], codes[span]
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
        if sample.size and (self._seen in _FIRST_FITS or self._is_stale(sample)):
            self._start(Landmarks.fit(sample, self.params["landmarks"]))
            self._run(pairs, labels)

    def _is_stale(self, sample: Floats) -> bool:
        """Whether items have moved off the landmarks, or a feature is new or in other units."""
        if self.landmarks is None:
            return True
        gain = robust_scaling(sample)[1]
        old, new = self.landmarks.gain, gain[: len(self.landmarks.gain)]
        rescaled = (np.minimum(old, new) > 0) & (
            np.maximum(old, new) > _RESCALED * np.minimum(old, new)
        )
        misfit = self.landmarks.misfit(sample)
        self._usual_misfit = self._usual_misfit or misfit
        return bool(
            misfit > _MISFIT * self._usual_misfit or rescaled.any() or gain[len(old) :].any()
        )

    def points(self, items: Rows, features: Features | None = None) -> Floats:
        if self.landmarks is None:
            return unit_rows(np.nan_to_num(items.values))
        return self.rule.points(Rows.numeric(self.landmarks(items.values)))

    def calibration(self) -> dict[str, Any]:
        return self.rule.calibration()

    def absorb(self, shards: Sequence[Self]) -> None:
        """Fit a map Φ to the pooled items, and for each shard a T with ΦT as its embedding."""
        self.grow(all_features([self, *shards]))
        kept = [shard.kept() for shard in shards]
        pairs = np.concatenate(
            [
                self.features.arranged(s.features.names, k[0])[1]
                for s, k in zip(shards, kept, strict=True)
            ]
        )
        self._seen, order = (
            sum(s.seen for s in shards),
            np.random.default_rng(0).permutation(len(pairs)),
        )
        self._recent[: len(pairs)] = pairs[order[:MEMORY]]
        self._labels[: len(pairs)] = np.concatenate([labels for _, labels in kept])[order[:MEMORY]]
        sample = pairs[order[: 8 * MEMORY]].reshape(-1, self.features.width or 1)
        if not (trained := [shard for shard in shards if shard.landmarks]):
            return
        with one_thread:
            self._start(landmarks := Landmarks.fit(sample, self.params["landmarks"]))
            mapped = unit_rows(landmarks(sample))
            gram = mapped.T @ mapped + 1e-6 * len(sample) * np.eye(landmarks.size)
            A = np.zeros(gram.shape)
            for shard in trained:
                own = sample[:, [self.features.column[name] for name in shard.features.names]]
                T = np.linalg.solve(gram, mapped.T @ shard.points(Rows.numeric(own)))
                A += shard.seen * T @ T.T
        self.rule.set_matrix(A * len(A) / np.trace(A))
        merge_scalars(self.rule, [shard.rule for shard in trained])

    def state(self) -> State:
        return {
            "features": list(self.features.names),
            "seen": self._seen,
            "recent": self._recent[: self._seen],
            "labels": self._labels[: self._seen],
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
        self._recent[:seen] = restored(state["recent"], like=self._recent[:seen])
        self._labels[:seen] = restored(state["labels"], like=self._labels[:seen])
        self.rule.restore(state["rule"])
