import math
from collections.abc import Hashable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
from river import base

from . import _checks
from ._batches import item_pairs
from ._estimators import learner_from_state, learner_state
from ._gcosla import GCosLA
from ._graph.graph import MOST_NEIGHBORS
from ._graph.photographer import Options, Photographer
from ._graph.snapshot import Snapshot
from ._knn import KNNClassifier
from ._names import to_saved
from ._pair_learner import PairLearner
from ._recent import Recent, Records
from ._settings import CLUSTER_METHODS, GRAPH_METRICS, MOST_WINDOW, SNAPSHOT_EVERY, WINDOW
from ._types import Array, Item, State


class RSWindow(base.Wrapper[Any], base.Classifier):
    """A learner, with periodic snapshots of the RS graph over its most recent items.

    The window keeps raw items and embeds them afresh for each snapshot, so a snapshot never mixes
    old and new scalings or matrices. Snapshots change nothing that is learned.

    Parameters
    ----------
    learner
        A `GCosLA`, `FactoredGCosLA` or `KNNClassifier`. To scale features, give it
        `scale="standard"`.
    window_size
        The most items kept, two for each pair. By default 1,000, or 1,000,000 with `window_time`.
    snapshot_every
        The records learned between snapshots. At 0, only `take_snapshot` takes one.
    window_time
        Drop items more than this many seconds older than the newest. `learn_one` then needs `t`.
    n_neighbors
        Each node's neighbours in the graph.
    n_clusters, cluster_method
        As for `RSGraph.clusters`. The window's pairs are its must-links and cannot-links.
    graph_metric
        `"forest"` finds neighbours with a `HierarchyForest` fitted to the window.

    Examples
    --------
    >>> from streamsim import GCosLA, RSWindow
    >>> window = RSWindow(GCosLA(), snapshot_every=2, n_neighbors=1, n_clusters=2)
    >>> window.learn_one({"left": [9, 1], "right": [8, 2], "left_id": "a", "right_id": "b"}, True)
    >>> window.learn_one({"left": [1, 9], "right": [2, 8], "left_id": "c", "right_id": "d"}, True)
    >>> window.snapshot.ids.tolist(), window.snapshot.clusters.tolist()
    (['a', 'b', 'c', 'd'], [0, 0, 1, 1])
    >>> window.cluster_one([0, 5])
    1

    """

    def __init__(
        self,
        learner: Any,
        window_size: int | None = None,
        snapshot_every: int = SNAPSHOT_EVERY,
        *,
        window_time: float | None = None,
        n_neighbors: int = 10,
        n_clusters: int | None = None,
        cluster_method: str = "sparse",
        graph_metric: str = "cosine",
    ) -> None:
        if not issubclass(type(learner), PairLearner | KNNClassifier):
            raise TypeError(
                f"RSWindow takes a GCosLA, FactoredGCosLA or KNNClassifier, not {learner}; "
                'to scale features, give that learner scale="standard"'
            )
        if window_size is None:
            window_size = WINDOW if window_time is None else MOST_WINDOW
        _checks.whole("window_size", window_size, 1, MOST_WINDOW)
        _checks.whole("snapshot_every", snapshot_every, 0)
        if window_time is not None:
            _checks.number("window_time", window_time, 0, ends="()")
        _checks.whole("n_neighbors", n_neighbors, 1, MOST_NEIGHBORS)
        if n_clusters is not None:
            _checks.whole("n_clusters", n_clusters, 1, 1000)
        _checks.choice("cluster_method", cluster_method, CLUSTER_METHODS)
        _checks.choice("graph_metric", graph_metric, GRAPH_METRICS)
        self.learner, self.window_size, self.snapshot_every = learner, window_size, snapshot_every
        self.window_time, self.n_neighbors, self.n_clusters = window_time, n_neighbors, n_clusters
        self.cluster_method, self.graph_metric = cluster_method, graph_metric
        self._recent = Recent(learner._sides, window_size, window_time)
        self._photographer = Photographer()
        self._learned = 0

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"learner": GCosLA(), "window_size": 100, "snapshot_every": 100}

    @property
    def _wrapped_model(self) -> Any:
        return self.learner

    @property
    def _sides(self) -> int:
        return int(self.learner._sides)

    @property
    def snapshot(self) -> Snapshot | None:
        """The latest snapshot."""
        return self._photographer.last

    def learn_one(
        self, x: Any, y: Any, t: float | datetime | None = None, id: Hashable = None, **kwargs: Any
    ) -> None:
        """Learn from a record, and keep its items.

        Parameters
        ----------
        x, y
            As for the learner. A pair's `left_id` and `right_id` name its items.
        t
            The event time, in seconds or as a datetime.
        id
            The name of a labelled item.

        """
        time = self._event_time(t)
        items, names = [x], [id]
        if self._sides == 2:
            items = list(_checks.pair_sides(x))
            names = [x.get("left_id"), x.get("right_id")] if isinstance(x, Mapping) else [None] * 2
        ids = np.array([[_checks.identifier(name) for name in names]], object)
        packed, label = self.learner._admit(items, y)
        rows = np.frombuffer(bytearray(packed)).reshape(1, len(items), len(self.learner.features))
        self._learn(Records(rows, np.array([label]), ids, np.array([time])))

    def learn_many(self, X: Any, y: Any, **kwargs: Any) -> None:
        """Learn from pairs in order, given as for `GCosLA.learn_many`."""
        pairs = item_pairs(X)
        labels = _checks.pair_labels(y, len(pairs))
        features = self.learner._features
        for pair in pairs:
            features = features.encode(pair)[0]
        for pair, label in zip(pairs, labels, strict=True):
            self.learn_one(pair, label)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        return self.learner.predict_one(x)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> Any:
        return self.learner.predict_proba_one(x)

    def score_one(self, x: Any, **kwargs: Any) -> float:
        return float(self.learner.score_one(x))

    def cluster_one(self, item: Item) -> int | None:
        """The cluster of the latest snapshot that an item belongs to, or None without one."""
        row = np.frombuffer(self.learner._features.encode([item])[1])
        return self._photographer.cluster_of(row, self.n_neighbors)

    def take_snapshot(self) -> Snapshot:
        """Take a snapshot now."""
        return self._photographer.take(
            self._recent.live(len(self.learner.features)),
            self._learned,
            self._newest,
            self.learner,
            Options(self.n_neighbors, self.n_clusters, self.cluster_method, self.graph_metric),
        )

    @property
    def _newest(self) -> float | None:
        return self._recent.newest if math.isfinite(self._recent.newest) else None

    def _event_time(self, t: float | datetime | None) -> float:
        if t is None:
            if self.window_time is not None:
                raise ValueError("the record has no event time, which a window by time needs")
            return math.nan
        if isinstance(t, datetime):
            return t.replace(tzinfo=t.tzinfo or UTC).timestamp()
        _checks.number("the event time", t, -math.inf, ends="()")
        return float(t)

    def _learn(self, records: Records) -> tuple[Array, list[Snapshot]]:
        """Learn from valid records. Return their scores, and the snapshots that fell among them."""
        scores, snapshots, every = [], [], self.snapshot_every
        while len(records.rows):
            count = every - self._learned % every if every else len(records.rows)
            part, records = records.part(slice(count)), records.part(slice(count, None))
            scores.append(self.learner._learn(part.rows, part.labels))
            self._recent.add(part)
            self._learned += len(part.rows)
            if every and self._learned % every == 0:
                snapshots.append(self.take_snapshot())
        return np.concatenate(scores), snapshots

    def _state(self) -> State:
        params = self._get_params()
        del params["learner"]
        return {
            "learner": learner_state(self.learner),
            "params": {name: to_saved(value) for name, value in params.items()},
            "learned": self._learned,
            "recent": self._recent.state(len(self.learner.features)),
            "snapshots": self._photographer.state(),
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        window = cls(learner_from_state(state["learner"]), **state["params"])
        window._learned = state["learned"]
        window._recent.restore(state["recent"], len(window.learner.features))
        window._photographer.restore(state["snapshots"])
        return window
