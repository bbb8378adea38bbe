"""A little of every kind of work, on made-up records, so that each kernel is compiled beforehand.

`warm-up` does all of it. A daemon does what its settings can need.
"""

import json
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import streamsim
from streamsim._base.errors import SettingsError
from streamsim._compat.batch_neighbors import mine
from streamsim._engine.engine import Engine
from streamsim._inputs.records import Record
from streamsim._models.matching.number_view import MOST_FULL

from .._kafka.record_batches import rehearse_unpacking

_RANDOM = np.random.default_rng(0)
_POINTS = (_RANDOM.normal(size=(400, 2, 6)) + 2 * _RANDOM.integers(2, size=(400, 2, 1))).round(3)
_LABELS = (_POINTS.sum(axis=2) > 6).sum(axis=1) != 1
_NUMBERS = [[dict(zip("abcdef", row, strict=True)) for row in pair] for pair in _POINTS.tolist()]
_TEXTS = [[{"name": f"part k{x['a']:.1f}", "price": x["b"]} for x in pair] for pair in _NUMBERS]
_FEW = 21  # Records, after which every learner and the search for negatives are under way.

COMMANDS = [
    "demo",
    "evaluate numbers",
    "evaluate items --target label",
    "evaluate texts --learner matcher",
    *(
        f"replay {flags} --state state{n}"
        for n, flags in enumerate(
            [
                "numbers --cluster-method path",
                "numbers --rule published --cluster-method density",
                "numbers --learner factored --graph-metric forest",
                "numbers --rank 2",
                "numbers --learner kernel",
                "numbers --learner matcher",
                "texts --learner matcher",
                "texts --learner text",
                "items --target label",
                "items --target label --rule symmetric",
                "clicks",
                "clicks --learner matcher",
            ]
        )
    ),
    *(f"score numbers --state state{n}" for n in range(6)),
    *(f"report state{n}" for n in (0, 6, 8)),
    "dedupe table --state state6",
    "dedupe points",
    "link table table",
    "link table table --state state7",
    "suggest table",
]


def write_files() -> None:
    """Those that the commands read, in the current folder."""

    def labelled(pairs: list[Any]) -> list[Any]:
        return [
            {"left": x, "right": z, "label": y}
            for (x, z), y in zip(pairs, _LABELS.tolist(), strict=True)
        ]

    files = {
        "numbers": labelled(_NUMBERS),
        "texts": labelled(_TEXTS),
        "items": [x | {"label": int(x["a"] > 1)} for x, _ in _NUMBERS],
        "clicks": [{"query": x, "clicked": z} for x, z in _NUMBERS],
        "table": [x for x, _ in _TEXTS],
        "points": [x for x, _ in _NUMBERS],
    }
    for name, records in files.items():
        Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def _learners() -> None:
    models: list[Any] = [streamsim.KernelGCosLA(), streamsim.Matcher(), streamsim.TextGCosLA()]
    models += streamsim.GCosLA(), streamsim.FactoredGCosLA(), streamsim.FactoredGCosLA(rank=2)
    for model in *models, streamsim.GCosLA(rule="published"):
        pairs = [(x, z) for x, z in (_TEXTS if model is models[2] else _NUMBERS)]
        for pair, label in zip(pairs[:300], _LABELS, strict=False):
            model.learn_one(pair, label)
        model.learn_many(pairs, _LABELS)
        model.learn_ranking(*pairs[0])
        model.predict_proba_one(pairs[0])
        model.debug_one(pairs[0])
        if not getattr(model, "rank", None):
            streamsim.merge([model, model.clone()])
        (index := streamsim.Index(model)).add([0, 1], pairs[0])
        index.search(pairs[1][0])
        index.remove([0])


def _items() -> None:
    streamsim.Embedder().learn_one([1.0, 2.0])
    knn, embedder = streamsim.KNNClassifier(), streamsim.Embedder()
    for x, _ in _NUMBERS:
        knn.learn_one(x, x["a"] > 1)
        embedder.learn_one(x, x["a"] > 1)
    knn.predict_one(x)
    knn.neighbors_one(x)
    embedder.transform_one(x)
    mine(_POINTS[:, 0], _LABELS.astype(np.int64), 1)  # As BatchGCosLA does.


def _graphs() -> None:
    graph = streamsim.RSGraph.build(points := _POINTS[:, 0].copy())
    graph.path_similarity(0, 1)
    graph.spread_labels(np.arange(len(points)) % 3 - 1)
    forest = streamsim.HierarchyForest(seed=0).fit(points, [[0, 1]], [[1, 2]])
    forest.distance(points[:2], points)
    forest.kneighbors(points[:2], 3)


def rehearse_resolving() -> None:
    rehearse_unpacking()
    resolver = streamsim.Resolver()
    for n, (x, _) in enumerate(_TEXTS[:22]):
        resolver.add(n, x | {"vector": _POINTS[n, 0].tolist()})
        resolver.label(n, n + 1, n % 5 == 0)
    resolver.remove(0)


def _streams(engine: Engine) -> Iterator[list[Record]]:
    """A short one of each kind that an engine may yet be given."""

    def pairs(sides: list[Any]) -> list[Record]:
        return [Record((x, z), y) for (x, z), y in zip(sides, _LABELS.tolist(), strict=False)]

    def clicks(sides: list[Any]) -> list[Record]:
        return [Record((x, z), True, skipped=0) for x, z in sides]

    numbers, texts = _NUMBERS[:_FEW], _TEXTS[:_FEW]
    if engine.trainer.sides == 2:
        yield pairs(numbers)
        yield clicks(numbers)
    if engine.reads_text or engine.may_take_text:
        wide = dict.fromkeys(map(str, range(MOST_FULL + 1)), 1.0)
        yield pairs(texts) + clicks(texts)
        yield pairs([(x | wide, z | wide) for x, z in texts[:2]])
    if engine.trainer.sides == 1 or not engine.learned:
        yield [Record((x,), x["a"] > 1) for x, _ in numbers]


def rehearse_learning(engine: Engine, stop: threading.Event) -> None:
    """Learn, score and take a snapshot with throwaway engines that have this one's settings."""
    rehearse_unpacking()
    settings = engine.given | (engine.settings if engine.learned else {}) | {"window_time": None}
    for records in _streams(engine):
        if stop.is_set():
            return
        with suppress(SettingsError), warnings.catch_warnings(action="ignore"):
            own = Engine({name: value for name, value in settings.items() if value is not None})
            if isinstance(records[0].items[0].get("name"), str):
                own.take_text()
            own.apply([*records, records[0]._replace(label=None, skipped=None)])
            own.finish()


def _daemon() -> None:
    rehearse_learning(Engine({}), threading.Event())


CALLS: list[Callable[[], None]] = [_learners, _items, _graphs, _daemon, rehearse_resolving]
