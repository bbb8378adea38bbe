import math
from collections.abc import Hashable, Iterator, Mapping
from copy import deepcopy
from datetime import UTC, datetime
from numbers import Real
from typing import Any, cast

import numpy as np
from river import base

from .._base import checks
from .._base.exports import find
from .._base.locking import locked
from .._base.pickling import Pickled
from .._base.settings import CLUSTER_METHODS, GRAPH_METRICS, MOST_WINDOW, SNAPSHOT_EVERY, WINDOW
from .._base.types import Item, State
from .._base.upgrade import VERSION, upgrade, window_of_format_1
from .._feeding import batches
from .._feeding.feeding import NO_TIME, Feeder
from .._feeding.trainer import PairTrainer
from .._graph.rs_graph import MOST_NEIGHBORS
from .._inputs.pairs import pair_ids, pair_sides
from .._inputs.records import Columns, Record
from .._learners.base import trainer_of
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
from .._models.model import signed
from .monitor import Monitor
from .snapshot import Snapshot
from .snapshotter import take_snapshot
from .trail import SnapshotTrail
from .window import Window

PARAMS = (
    *("window_size", "snapshot_every", "window_time", "snapshot_seconds"),
    *("n_neighbors", "n_clusters", "cluster_method", "graph_metric"),
)
_PARTS = "_window", "_monitor", "_trail"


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
        Drop items more than this many seconds older than the newest. Each record then needs a time.
    snapshot_seconds
        Also take a snapshot at the end of each such span of event time.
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
        snapshot_seconds: float | None = None,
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
        for name, span in {
            "window_time": window_time,
            "snapshot_seconds": snapshot_seconds,
        }.items():
            if span is not None:
                checks.number(name, span, 0, ends="()")
        checks.whole("n_neighbors", n_neighbors, 1, MOST_NEIGHBORS)
        if n_clusters is not None:
            checks.whole("n_clusters", n_clusters, 1, 1000)
        checks.choice("cluster_method", cluster_method, CLUSTER_METHODS)
        checks.choice("graph_metric", graph_metric, GRAPH_METRICS)
        self.learner, self.window_size, self.snapshot_every = learner, window_size, snapshot_every
        self.window_time, self.n_neighbors, self.n_clusters = window_time, n_neighbors, n_clusters
        self.cluster_method, self.graph_metric = cluster_method, graph_metric
        self.snapshot_seconds, sides = snapshot_seconds, trainer_of(learner).sides
        self._window, self._monitor = Window(sides, self._params()), Monitor(sides)
        self._trail = SnapshotTrail()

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
            params = self._params() | {name: value}
            self._window.params = parts_of_window(RSWindow(self.learner, **params))[0].params
        super().__setattr__(name, value)

    def __or__(self, other: Any) -> Any:
        return Space(self) | other

    def _params(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMS}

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
            The event time, in seconds or as a datetime. By default, a pair's `time`.
        id
            The name of a labelled item.

        """
        trainer = trainer_of(self)
        trainer.check_label(y)
        if w != 1 and trainer.sides == 1:
            raise ValueError("only the learners of pairs take weights")
        if w != 1 and not checks.weights(w, 1)[0]:
            return
        items: tuple[Item, ...] = (x,)
        names: tuple[Any, ...] = (id,)
        if trainer.sides == 2:
            items, names = pair_sides(transformed(parts_of(self)[0], x, learns=True)), pair_ids(x)
            if t is None and isinstance(x, Mapping) and isinstance(x.get("time"), Real | datetime):
                t = x["time"] if x["time"] == x["time"] else None
        record = Record(items, y, tuple(map(checks.identifier, names)), _seconds(t))
        feeder = Feeder(trainer, window=self._window)
        for run in feeder.runs([record]):
            if w != 1:
                run.records.labels = w * signed(run.records.labels)
            self._learn(run.records)
        if feeder.rejected:
            raise ValueError(feeder.rejected[0][1])
        if isinstance(trainer, PairTrainer) and y != 1:
            trainer.note_label(y)

    @locked
    def learn_many(self, X: Any, y: Any, w: Any = None, **kwargs: Any) -> None:
        """Learn from pairs in order, given as for `GCosLA.learn_many`, with any ids."""
        if self.window_time is not None:
            raise ValueError(NO_TIME)
        if parts_of(self)[0]:
            learn_singly(self, X, y, w)
            return
        for pairs in batches.lessons(cast(PairTrainer, trainer_of(self)), X, y, w, self._window):
            self._learn(pairs)

    def _learn(self, records: Columns) -> None:
        trainer = trainer_of(self)
        for part in self._window.between_snapshots(records):
            scores = trainer.learn(part.rows, part.labels)
            is_due = self._window.keep(part, trainer.restarts)
            labels = part.labels > 0 if trainer.sides == 2 else part.labels
            scores = (
                scores if trainer.sides == 2 else np.column_stack([scores, scores])
            )  # No rival.
            places = self._window.places(len(part))
            self._monitor.add(labels, scores, places, part.times, trainer.takeovers())
            if is_due:
                self.take_snapshot()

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
        rows = trainer_of(self).encode(transformed_items(parts_of(self)[0], [item])).rows(1)
        return self._trail.cluster_of(rows[0], self.n_neighbors)

    @locked
    def take_snapshot(self) -> Snapshot:
        """Take a snapshot now."""
        self._trail = take_snapshot(trainer_of(self), self._window, self._trail)
        assert self._trail.last
        return self._trail.last

    def _repr_html_(self) -> str:
        """In a notebook, its report."""
        return str(find("framed_report")(self) if self.snapshot else super()._repr_html_())

    @locked
    def __getstate__(self) -> State:
        public = {name: own for name, own in vars(self).items() if name not in _PARTS}
        window = self._window.state(trainer_of(self).model.features)
        window["monitor"] = self._monitor.state()
        saved = {"__window__": window, "__trail__": self._trail.state(), "format": VERSION}
        return public | deepcopy(saved)

    def __setstate__(self, pickled: State) -> None:
        own = dict(pickled) if "__window__" in pickled else window_of_format_1(pickled)
        state = own.pop("__window__") | {"snapshots": own.pop("__trail__")}
        upgrade({"window": state}, own.pop("format"))
        vars(self).update(
            {"snapshot_seconds": None} | own, _trail=SnapshotTrail.from_state(state["snapshots"])
        )
        self._window = Window(trainer_of(self).sides, self._params())
        self._window.restore(state, trainer_of(self).model.features)
        self._monitor = Monitor(self._window.sides)
        if "monitor" in state:
            self._monitor.restore(state["monitor"])


def parts_of_window(estimator: RSWindow) -> tuple[Window, Monitor, SnapshotTrail]:
    window, monitor, trail = map(vars(estimator).__getitem__, _PARTS)
    return window, monitor, trail


def _seconds(t: float | datetime | None) -> float | None:
    if isinstance(t, datetime):
        return t.replace(tzinfo=t.tzinfo or UTC).timestamp()
    if t is not None:
        checks.number("the event time", t, -math.inf, ends="()")
    return t
