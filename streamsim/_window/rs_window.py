import math
from collections.abc import Hashable, Iterator
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

import numpy as np
from river import base

from .._base import archive, checks
from .._base.locking import locked
from .._base.pickling import Pickled
from .._base.settings import CLUSTER_METHODS, GRAPH_METRICS, MOST_WINDOW, SNAPSHOT_EVERY, WINDOW
from .._base.types import Item, State
from .._feeding import batches
from .._feeding.feeding import NO_TIME
from .._graph.rs_graph import MOST_NEIGHBORS
from .._inputs.pairs import pair_ids, pair_sides
from .._inputs.records import Columns, Record, widen
from .._learners.base import model_of
from .._learners.gcosla import GCosLA
from .._learners.knn import KNNClassifier
from .._learners.pair_base import PairLearner
from .._learners.wrapping import (
    Space,
    Wrapping,
    learn_singly,
    parts_of,
    transformed,
    transformed_items,
)
from .._models.model import PairModel, signed
from .snapshot import Snapshot, snapshot_state
from .snapshotter import SnapshotTrail, take_snapshot
from .window import PARAMS, Window


class RSWindow(Pickled, Wrapping, base.Wrapper[Any], base.Classifier):
    """A learner, with periodic snapshots of the RS graph over its most recent items.

    The window keeps raw items and embeds them afresh for each snapshot, so a snapshot never mixes
    old and new scalings or matrices. Snapshots change nothing that is learned.

    Parameters
    ----------
    learner
        A pair learner, a pipeline of pairs that ends in one, or a `KNNClassifier`.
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
        steps, last = parts_of(learner)
        if not issubclass(type(last), PairLearner if steps else PairLearner | KNNClassifier):
            raise TypeError(
                f"RSWindow takes a pair learner, its pipeline, or a KNNClassifier, not {learner}"
            )
        if window_size is None:
            window_size = WINDOW if window_time is None else MOST_WINDOW
        checks.whole("window_size", window_size, 1, MOST_WINDOW)
        checks.whole("snapshot_every", snapshot_every, 0)
        if window_time is not None:
            checks.number("window_time", window_time, 0, ends="()")
        checks.whole("n_neighbors", n_neighbors, 1, MOST_NEIGHBORS)
        if n_clusters is not None:
            checks.whole("n_clusters", n_clusters, 1, 1000)
        checks.choice("cluster_method", cluster_method, CLUSTER_METHODS)
        checks.choice("graph_metric", graph_metric, GRAPH_METRICS)
        self.learner, self.window_size, self.snapshot_every = learner, window_size, snapshot_every
        self.window_time, self.n_neighbors, self.n_clusters = window_time, n_neighbors, n_clusters
        self.cluster_method, self.graph_metric = cluster_method, graph_metric
        self._window, self._trail = Window(model_of(learner), self._params()), SnapshotTrail()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"learner": GCosLA(), "window_size": 100, "snapshot_every": 100}

    @property
    def _wrapped_model(self) -> Any:
        return self.learner

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting that is assigned takes effect, or is refused."""
        if name in PARAMS and "_window" in vars(self) and value != getattr(self, name):
            if name in ("window_size", "window_time"):
                raise AttributeError(f"{name} cannot change; make a new window")
            RSWindow(self.learner, **self._params() | {name: value})
        super().__setattr__(name, value)

    def __or__(self, other: Any) -> Any:
        return Space(self) | other

    def _params(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMS}

    def _current(self) -> Window:
        """The window, with any attribute that was assigned to."""
        self._window.model, self._window.params = model_of(self.learner), self._params()
        return self._window

    @property
    def snapshot(self) -> Snapshot | None:
        """The latest snapshot."""
        return self._trail.last

    @locked
    def learn_one(
        self,
        x: Any,
        y: Any,
        t: float | datetime | None = None,
        id: Hashable = None,
        w: float = 1.0,
        **kwargs: Any,
    ) -> None:
        """Learn from a record, and keep its items.

        Parameters
        ----------
        x, y, w
            As for the learner. A pair's `left_id` and `right_id` name its items.
        t
            The event time, in seconds or as a datetime.
        id
            The name of a labelled item.

        """
        model = model_of(self.learner)
        model.check_label(y)
        if w != 1 and model.sides == 1:
            raise ValueError("only the learners of pairs take weights")
        if w != 1 and not checks.weights(w, 1)[0]:
            return
        items: tuple[Item, ...] = (x,)
        names: tuple[Any, ...] = (id,)
        if model.sides == 2:
            items, names = pair_sides(transformed(parts_of(self)[0], x, learns=True)), pair_ids(x)
        feeder = self._current().feeder()
        for run in feeder.runs(
            [Record(items, y, tuple(map(checks.identifier, names)), _seconds(t))]
        ):
            if w != 1:
                run.records.labels = w * signed(run.records.labels)
            self._learn(run.records)
        if feeder.rejected:
            raise ValueError(feeder.rejected[0][1])
        if isinstance(model, PairModel) and y != 1:
            model.note_label(y)

    @locked
    def learn_many(self, X: Any, y: Any, w: Any = None, **kwargs: Any) -> None:
        """Learn from pairs in order, given as for `GCosLA.learn_many`, with any ids."""
        if self.window_time is not None:
            raise ValueError(NO_TIME)
        if parts_of(self)[0]:
            learn_singly(self, X, y, w)
            return
        for pairs in batches.lessons(
            model_of(self.learner), X, y, w, True, self._current().check_width
        ):
            self._learn(pairs)

    def _learn(self, records: Columns) -> None:
        self._current().learn(records, when_due=self.take_snapshot)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        """The learner's prediction."""
        return self.learner.predict_one(x)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> Any:
        """The learner's probabilities."""
        return self.learner.predict_proba_one(x)

    def score_one(self, x: Any, **kwargs: Any) -> float:
        """The learner's similarity of a pair."""
        return float(self.learner.score_one(x))

    def debug_one(self, x: Any) -> str:
        """The learner's account of a pair's score."""
        return str(self.learner.debug_one(x))

    @locked
    def cluster_one(self, item: Item) -> int | None:
        """The cluster of the latest snapshot that an item belongs to, or None without one."""
        rows = model_of(self.learner).encode(transformed_items(parts_of(self)[0], [item])).rows(1)
        return self._trail.cluster_of(rows[0], self.n_neighbors)

    @locked
    def take_snapshot(self) -> Snapshot:
        """Take a snapshot now."""
        self._trail = take_snapshot(self._current(), self._trail)
        assert self._trail.last
        return self._trail.last

    @locked
    def __getstate__(self) -> State:
        public = {name: v for name, v in vars(self).items() if name not in ("_window", "_trail")}
        states = {"__window__": self._current().state(), "__trail__": self._trail.state()}
        return public | deepcopy(states) | {"format": archive.VERSION}

    def __setstate__(self, pickled: State) -> None:
        attributes = dict(pickled) if "__window__" in pickled else _from_format_1(pickled)
        archive.check_version(attributes.pop("format"), "the pickle")
        window, trail = attributes.pop("__window__"), attributes.pop("__trail__")
        vars(self).update(attributes, _trail=SnapshotTrail.from_state(trail))
        self._window = Window(model_of(self.learner), self._params())
        self._window.restore(window)


def window_of(estimator: RSWindow) -> Window:
    return estimator._current()  # noqa: SLF001


def _seconds(t: float | datetime | None) -> float | None:
    if isinstance(t, datetime):
        return t.replace(tzinfo=t.tzinfo or UTC).timestamp()
    if t is not None:
        checks.number("the event time", t, -math.inf, ends="()")
    return t


def _from_format_1(old: State) -> State:
    """Its pickles hold the state as attributes."""
    kept, taker = vars(old["_recent"]), vars(old["_photographer"])
    newest = kept["newest"] if math.isfinite(kept["newest"]) else None
    recent: State = {"labels": [], "newest": newest}
    if kept["_parts"]:
        rows, *rest = zip(*kept["_parts"], strict=True)
        wide = [widen(part, len(old["learner"].features)) for part in rows]
        names = "rows", "labels", "ids", "times"
        recent |= zip(names, map(np.concatenate, [wide, *rest]), strict=True)
    trail = {"taken": taker["taken"], "next_cluster": taker["_next_cluster"]}
    if taker["last"]:
        trail |= {"last": snapshot_state(taker["last"]), "rows": taker["_rows"]}
        trail["map"] = taker["_map"].state()
    window = {"learned": old["_learned"], "recent": recent}
    public = {name: value for name, value in old.items() if not name.startswith("_")}
    return public | {"__window__": window, "__trail__": trail, "format": 1}
