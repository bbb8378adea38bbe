import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any

import numpy as np

from .._base import checks
from .._base.growing import Growing
from .._base.locking import OwnLock, lock_of, locked
from .._base.pickling import Pickled
from .._base.types import Floats, Ints, Item, State
from .._feeding.batches import guarded_scores, item_rows
from .._feeding.candidates import ByPoints, ByTokens, Finder
from .._feeding.trainer import Trainer
from .._inputs.features import Features
from .._inputs.pair_tables import items_in, table_of
from .._inputs.records import Rows, rows_from_state, rows_state, widen
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._learners.base import Learner, trainer_of
from .._learners.pair_base import PairLearner
from .._learners.wrapping import parts_of, transformed_items
from .._models.model import Model
from .finders import embedding_of

_MOST_LAG = 2000  # Records. Less while the model is young, and changes fast.


class Index(Pickled):
    """Items to search with a learner's similarity. It follows the learner as that goes on learning.

    A search fetches candidates quickly, by stored vectors or by shared tokens of text, and scores
    those with the model as it is now. The vectors are renewed only once it has learned much more.

    Parameters
    ----------
    model
        Any of streamsim's learners, or an `RSWindow`.

    Examples
    --------
    >>> from streamsim import Index, Matcher
    >>> index = Index(Matcher())
    >>> index.add(["a", "b", "c"], ["Acme X-200 kettle", "Acme X-300 kettle", "desk lamp"])
    >>> [name for name, similarity, probability in index.search("kettle x200", k=2)]
    ['a', 'b']

    """

    _own_lock = OwnLock()

    def __init__(self, model: Any) -> None:
        self._ids, self._places = list[Hashable](), dict[Hashable, int]()
        self._values, self._texts, self._worded = Growing(float, 0), Growing(object), 0
        self._known = self._features = Features()  # The model's, and those with any more.
        self._searched: Model | None = None  # A challenger may replace it.
        self._finder: Finder | None = None
        self._seen = 0  # By the model, when the finder was made.
        self._raw: dict[Hashable, Item] = {}  # For a pipeline, whose transformers go on learning.
        self._learner: Any = None
        self.model = model

    @property
    def model(self) -> Any:
        """The learner. Set it to a newer one, and the items stay."""
        return self._learner

    @model.setter
    @locked
    def model(self, model: Any) -> None:
        steps, last = parts_of(model)
        if not issubclass(type(last), PairLearner if steps else Learner):
            raise TypeError(f"Index takes a learner, or a pipeline of pairs, not {model}")
        reads_text = trainer_of(model).encoder.reads_text
        if self._ids and reads_text != trainer_of(self._learner).encoder.reads_text:
            raise ValueError("only one of the two models reads text, so this needs a new index")
        if self._ids and bool(steps) != bool(self._raw):
            raise ValueError("only one of the two models is a pipeline, so this needs a new index")
        self._learner, self._transformed_at = model, -math.inf
        self._forget_points()

    @property
    @contextmanager
    def _lock(self) -> Iterator[None]:
        with self._own_lock, lock_of(self._learner):
            yield

    def __len__(self) -> int:
        return len(self._ids)

    def __contains__(self, name: Hashable) -> bool:
        return name in self._places

    @locked
    def add(self, ids: Iterable[Hashable], items: Any) -> None:
        """Add items, given as for `embed`. One whose id is already here replaces the old one."""
        names = _as_list(ids)
        items = items_in(table_of(items)) if (is_piped := parts_of(self.model)[0]) else items
        self._model()  # It brings the features up to date.
        features, rows = self._encoded(items, self._features)
        if len(names) != len(rows):
            raise ValueError(f"there are {len(names)} ids but {len(rows)} items")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"id {checks.brief(repeated[0])} is given twice")
        self.remove([name for name in names if name in self])
        self._extend(names, features, rows)
        self._raw.update(zip(names, map(copy, items), strict=True) if is_piped else ())

    def _encoded(self, items: Any, known: Features) -> tuple[Features, Rows]:
        own = transformed_items(parts_of(self.model)[0], items)
        return item_rows(trainer_of(self.model), own, known)

    def _extend(self, names: list[Hashable], features: Features, rows: Rows) -> None:
        if features.width > self._features.width:
            self._values = Growing.of(widen(self._values.values, features.width))
            self._forget_points()
        self._features = features
        self._places |= {name: place for place, name in enumerate(names, len(self))}
        self._ids += names
        self._values.extend(widen(rows.values, features.width))
        self._texts.extend(rows.texts)
        self._worded += int(np.count_nonzero(rows.texts))
        if self._finder:
            self._finder.extend(rows)

    @locked
    def remove(self, ids: Iterable[Hashable]) -> None:
        """Take items out. An unknown id raises `KeyError`, and then none is taken."""
        names = dict.fromkeys(_as_list(ids))
        if unknown := [name for name in names if name not in self]:
            raise KeyError(f"the index has no item {checks.brief(unknown[0])}")
        for name in names:
            place, last = self._places.pop(name), self._ids.pop()
            if last != name:
                self._ids[place], self._places[last] = last, place
            self._raw.pop(name, None)
            if self._finder:
                self._finder.drop(place)
            self._worded -= bool(self._texts.values[place])
            self._values.drop(place)
            self._texts.drop(place)

    @locked
    def search(self, item: Item | str, k: int = 10) -> list[tuple[Hashable, float, float | None]]:
        """Up to k of `(id, similarity, probability)`, best first.

        Text finds only items with which it has something in common. A learner of labelled items
        gives None for the probability.
        """
        checks.whole("k", k, 1)
        model = self._model()
        if self._raw and _is_far_behind(self._transformed_at, model):
            self._finder, self._transformed_at = None, model.seen
            self.add(list(self._raw), list(self._raw.values()))
        features, query = self._encoded([item], self._features)
        if not len(places := self._candidates(model, query, k)):
            return []
        rows = Rows.stacked([query, self._rows()[places]])
        if self._raw:
            items = [item, *(self._raw[self._ids[place]] for place in places)]
            features, rows = self._encoded(items, features)
        similarities, probabilities = _scored(trainer_of(self.model), features, rows)
        best = np.argsort(-similarities, kind="stable")[:k].tolist()
        return [(self._ids[places[i]], float(similarities[i]), probabilities[i]) for i in best]

    def _rows(self) -> Rows:
        return Rows(self._values.values, self._texts.values)

    def _forget_points(self) -> None:
        """They are made again for the next search. Tokens don't depend on the model."""
        self._finder = self._finder if isinstance(self._finder, ByTokens) else None

    def _candidates(self, model: Model, query: Rows, k: int) -> Ints:
        if not self._ids:
            return np.empty(0, np.int64)
        lag = abs(model.seen - self._seen)
        if self._worded and model.favours_text():
            if not isinstance(self._finder, ByTokens):
                self._finder = ByTokens(self._rows())
        elif not isinstance(self._finder, ByPoints) or _is_far_behind(self._seen, model):
            self._finder = ByPoints(embedding_of(model), self._rows())
            self._seen, lag = model.seen, 0
        wanted = min(len(self), 3 * k + 30 if lag or query.texts[0] else k)
        found: Ints = self._finder.nearest(query, wanted)[0]
        return found[found >= 0]

    def _model(self) -> Model:
        """The model, with the items put in the order of its features if those have changed."""
        model = trainer_of(self.model).model
        if model is not self._searched or model.features is not self._known:
            self._searched, self._known = model, model.features
            self._features, values = self._known.arranged(self._features.names, self._values.values)
            self._values = Growing.of(np.ascontiguousarray(values))
            self._forget_points()
        return model

    @locked
    def __getstate__(self) -> State:
        names = {"model": self.model, "ids": list(self._ids), "features": self._features.names}
        return names | deepcopy(
            rows_state(self._rows()) | ({"raw": self._raw} if self._raw else {})
        )

    def __setstate__(self, state: State) -> None:
        Index.__init__(self, state["model"])
        self._extend(list(state["ids"]), Features(state["features"]), rows_from_state(state))
        self._raw = state.get("raw", {})


def _is_far_behind(seen: float, model: Model) -> bool:
    return abs(model.seen - seen) > min(_MOST_LAG, model.seen // 5)


def _as_list(ids: Any) -> list[Hashable]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise ValueError(f"ids are a list, such as [{checks.brief(ids)}]")
    return list(ids.tolist() if hasattr(ids, "tolist") else ids)


def _scored(trainer: Trainer, features: Features, rows: Rows) -> tuple[Floats, list[float | None]]:
    """Of the first item with each of the others."""
    if trainer.sides == 1:
        points = trainer.model.points(rows, features)
        return (points[1:] @ points[0]).clip(-1, 1), [None] * len(rows)
    pairs = np.column_stack([np.zeros(len(rows) - 1, int), np.arange(1, len(rows))])
    scores = guarded_scores(trainer.model, features, rows[pairs])
    return scores[:, SIMILARITY], scores[:, PROBABILITY].tolist()
