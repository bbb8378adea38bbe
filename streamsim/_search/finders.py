"""Which search finds a model's candidates, among fixed items or among those that come and go."""

from typing import Protocol

from .._base.growing import Growing
from .._base.types import Array, Ints
from .._feeding.candidates import ByPoints, ByTokens, Finder
from .._inputs.records import Rows
from .._inputs.tokens import tokens_in
from .._models.matching.matcher import MatcherModel
from .._models.matching.text_view import WHOLE
from .._models.model import Embedding, Model
from .postings import Postings

_AT_ONCE = 2000  # Items.


def goes_by_text(model: Model, has_text: bool) -> bool:
    if has_text and isinstance(model, MatcherModel) and model.seen:
        return model.dense_shares().get(WHOLE, 0) >= 0.5
    return model.reads_text and has_text


def embedding_of(model: Model) -> Embedding | None:
    return model.embedding() if model.features.width else None


def finder_for(model: Model, items: Rows) -> Finder:
    by_text = goes_by_text(model, any(items.texts))
    return ByTokens(items) if by_text else ByPoints(embedding_of(model), items)


class LiveFinder(Protocol):
    """A search among items that are numbered from 0, with no gaps."""

    def extend(self, items: Rows) -> None: ...

    def drop(self, place: int, last: Rows) -> None:
        """Take an item out. The last one takes its place."""

    def candidates(self, query: Rows, k: int) -> Ints: ...


class LivePoints(ByPoints, LiveFinder):
    def __init__(self, embedding: Embedding | None, items: Rows) -> None:
        super().__init__(embedding, items)
        self._room = Growing.of(self._points)

    def extend(self, items: Rows) -> None:
        for start in range(0, len(items), _AT_ONCE):
            self._room.extend(self._embedded(items[start : start + _AT_ONCE]))
        self._points = self._room.values

    def drop(self, place: int, last: Rows) -> None:
        self._room.drop(place)
        self._points = self._room.values

    def candidates(self, query: Rows, k: int) -> Ints:
        found: Ints = self.nearest(query, min(k, len(self._points)))[0]
        return found[found >= 0]


class LiveTokens(LiveFinder):
    def __init__(self, items: Rows) -> None:
        self._postings, self._count = Postings(reach=6000, rechecked=4), 0
        self.extend(items)

    def extend(self, items: Rows) -> None:
        for start in range(0, len(items), _AT_ONCE):
            for tokens in _tokens(items[start : start + _AT_ONCE]):
                self._postings.add(self._count, tokens)
                self._count += 1

    def drop(self, place: int, last: Rows) -> None:
        self._count -= 1
        self._postings.remove(self._count)
        if place != self._count:
            self._postings.remove(place)
            self._postings.add(place, *_tokens(last))

    def candidates(self, query: Rows, k: int) -> Ints:
        return self._postings.nearest(_tokens(query)[0], k)


def _tokens(items: Rows) -> list[Array]:
    return tokens_in([" ".join((text or {}).values()) for text in items.texts.tolist()]).rows()
