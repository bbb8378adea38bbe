import math
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from .._base import checks
from .._base.pickling import Pickled
from .._base.types import Floats, Item, State
from .._feeding.batches import guarded_scores, item_rows
from .._feeding.candidates import ByTokens, Finder
from .._inputs.features import Features
from .._inputs.records import Rows, rows_from_state, rows_state
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._learners.base import Learner, model_of
from .._models.model import Model
from .finders import finder_for

_MOST_LAG = 2000  # Records. Less while the model is young, and changes fast.


class _Segment:
    """A fixed part of an index's items. They don't change, but may be taken out."""

    def __init__(self, ids: list[Hashable], rows: Rows) -> None:
        self.ids, self.rows = ids, rows
        self.places = {name: place for place, name in enumerate(ids)}
        self.finder: Finder | None = None
        self._seen = 0  # By the model, when the finder was made.

    @property
    def gaps(self) -> int:
        return len(self.ids) - len(self.places)

    def candidates(self, model: Model, query: Rows, k: int) -> list[int]:
        if not self.places:
            return []
        lag = 0 if isinstance(self.finder, ByTokens) else abs(model.seen - self._seen)
        if self.finder is None or lag > min(_MOST_LAG, model.seen // 5):
            self.finder, self._seen, lag = finder_for(model, self.rows), model.seen, 0
        wanted = 3 * k + 30 if lag or query.texts[0] else k
        found = self.finder.nearest(query, min(len(self.ids), wanted + self.gaps))[0].tolist()
        return [i for i in found if i >= 0 and self.ids[i] in self.places][:wanted]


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

    def __init__(self, model: Any) -> None:
        if not issubclass(type(getattr(model, "learner", model)), Learner):
            raise TypeError(
                f'Index takes a learner, not {model}; for scaling, give it scale="standard"'
            )
        self.model = model
        self._known, self._features = (
            Features(),
            Features(),
        )  # The model's, and those with any more.
        # Changes go to the short segment, so that each doesn't cost a pass over all the items.
        self._long, self._short = (_Segment([], Rows.numeric(np.empty((0, 0)))) for _ in range(2))

    def __len__(self) -> int:
        return len(self._long.places) + len(self._short.places)

    def __contains__(self, name: Hashable) -> bool:
        return name in self._long.places or name in self._short.places

    def add(self, ids: Iterable[Hashable], items: Any) -> None:
        """Add items, given as for `embed`. One whose id is already here replaces the old one."""
        names = _as_list(ids)
        features, rows = item_rows(self._model(), items, self._features)
        if len(names) != len(rows):
            raise ValueError(f"there are {len(names)} ids but {len(rows)} items")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"id {checks.brief(repeated[0])} is given twice")
        self._features, new = features, _Segment(names, rows)
        self.remove([name for name in names if name in self])
        self._short = self._joined(self._short, new)
        self._tidy()

    def remove(self, ids: Iterable[Hashable]) -> None:
        """Take items out. An unknown id raises `KeyError`, and then none is taken."""
        names = dict.fromkeys(_as_list(ids))
        if unknown := [name for name in names if name not in self]:
            raise KeyError(f"the index has no item {checks.brief(unknown[0])}")
        for name in names:
            del (self._short if name in self._short.places else self._long).places[name]
        self._tidy()

    def search(self, item: Item | str, k: int = 10) -> list[tuple[Hashable, float, float | None]]:
        """Up to k of `(id, similarity, probability)`, best first.

        Text finds only items with which it has something in common. A learner of labelled items
        gives None for the probability.
        """
        checks.whole("k", k, 1)
        model = self._model()
        features, query = item_rows(model, [item], self._features)
        found = [(s, s.candidates(model, query, k)) for s in (self._long, self._short)]
        if not (ids := [segment.ids[place] for segment, places in found for place in places]):
            return []
        rows = Rows.stacked([query, *(segment.rows[places] for segment, places in found)])
        similarities, probabilities = _scored(model, features, rows)
        best = np.argsort(-similarities, kind="stable")[:k].tolist()
        return [(ids[i], float(similarities[i]), probabilities[i]) for i in best]

    def _model(self) -> Model:
        """The model, with the items put in the order of its features if it has gained some."""
        model: Model = model_of(self.model)
        if model.features is not self._known:
            names, self._known = self._features.names, model.features
            for segment in self._long, self._short:
                values = segment.rows.widened(len(names)).values
                self._features, segment.rows.values = model.features.arranged(names, values)
                segment.finder = None
        return model

    def _joined(self, *segments: _Segment) -> _Segment:
        rows = Rows.stacked([segment.rows[list(segment.places.values())] for segment in segments])
        return _Segment(
            [name for s in segments for name in s.places], rows.widened(self._features.width)
        )

    def _tidy(self) -> None:
        if len(self._short.ids) + self._long.gaps > 2 * math.sqrt(len(self._long.places)):
            self._long = self._joined(self._long, self._short)
            self._short = _Segment([], self._short.rows[:0])

    def __getstate__(self) -> State:
        whole = self._joined(self._long, self._short)
        names = {"model": self.model, "ids": whole.ids, "features": self._features.names}
        return names | rows_state(whole.rows)

    def __setstate__(self, state: State) -> None:
        Index.__init__(self, state["model"])
        self._features = Features(state["features"])
        self._long = _Segment(state["ids"], rows_from_state(state))


def _as_list(ids: Any) -> list[Hashable]:
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise ValueError(f"ids are a list, such as [{checks.brief(ids)}]")
    return list(ids.tolist() if hasattr(ids, "tolist") else ids)


def _scored(model: Model, features: Features, rows: Rows) -> tuple[Floats, list[float | None]]:
    """Of the first item with each of the others."""
    if model.sides == 1:
        points = model.points(rows, features)
        return (points[1:] @ points[0]).clip(-1, 1), [None] * len(rows)
    pairs = np.column_stack([np.zeros(len(rows) - 1, int), np.arange(1, len(rows))])
    scores = guarded_scores(model, features, rows[pairs])
    return scores[:, SIMILARITY], scores[:, PROBABILITY].tolist()
