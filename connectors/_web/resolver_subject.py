"""A running resolver's records under review."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from streamsim._resolving.label_book import Pair
from streamsim._resolving.lookups import excerpt
from streamsim._resolving.upkeep import SAMPLE, sample_of
from streamsim._tables.review.suggesting import suggested

from .._matching.inputs import id_text, objects
from .._matching.results import Columns
from .._running.resolving import Request, Resolving
from .._running.routing import Verdict
from .findings import Answers, Findings, Subject

_PATIENCE = 60  # Seconds.
_MOST_FOUND, _MOST_AUDITED = 1000, 200_000  # Records.


class ResolverSubject(Subject):
    """Questions and doubts come from a sample of its entities, and searches from all of them."""

    def __init__(self, run: Resolving) -> None:
        self._run, self._resolution = run, run.resolution

    def title(self) -> str:
        count = len(self._resolution.index)
        return f"{count:,} records" + ", of which a list shows a sample" * (count > SAMPLE)

    def _commit(self, requests: Sequence[Request]) -> None:
        try:
            (done := self._run.ask(requests)).result(_PATIENCE)
        except TimeoutError:
            done.cancel()
            raise TimeoutError(
                "the resolver has not committed that in time; send it again"
            ) from None

    def has(self, pair: Pair) -> bool:
        return all(name in self._resolution.index.places for name in pair)

    def answers(self) -> dict[Pair, bool]:
        book = self._resolution.book
        with self._resolution.lock:
            return {pair: book.labels[pair].is_match for pair in book.in_order(book.labels)}

    def answer(self, answers: Answers) -> None:
        self._commit([Verdict(*pair, answer) for pair, answer in answers.items()])

    def correct_kinds(self, kinds: Mapping[str, str]) -> None:
        self._commit([kinds])

    def version(self) -> object:
        own = self._resolution
        return (
            own.schedule.changes,
            own.schedule.label_number,
            len(own.book.labels),
            own.options.kinds,
        )

    def learn(self, count: int, passed_over: Iterable[Pair]) -> tuple[Findings, list[Pair]]:
        """The resolver itself learns at its studies."""
        with self._resolution.lock:
            places = sample_of(self._resolution.index, self._resolution.membership, 0)
        found = Findings(*excerpt(self._resolution, places))
        known, random = {*passed_over, *self.answers()}, np.random.default_rng(0)

        def are_new(pairs: Any) -> Any:
            return np.array([pair not in known for pair in found.named(pairs)], bool)

        pairs = suggested(found.explainer.scorer, found.explainer.labels, are_new, count, random)
        return found, found.named(pairs)

    def about(self, known: Findings | None, names: Sequence[str] = (), query: str = "") -> Findings:
        index, words = self._resolution.index, query.casefold().split()
        if known and not names and (not words or len(known.names) == len(index)):
            return known
        places = [index.places.get(name, -1) for name in names]
        texts = ((p, own.as_text()) for p, own in index.records.copy().items()) if words else ()
        hits = (place for place, text in texts if all(word in text for word in words))
        return Findings(*excerpt(self._resolution, [*places, *islice(hits, _MOST_FOUND)]))

    def about_all(self, known: Findings) -> Findings:
        if len(index := self._resolution.index) > _MOST_AUDITED:
            raise ValueError(
                f"the page audits up to {_MOST_AUDITED:,} records; "
                "use `suggest --state --random`, and then `resolve --audit`"
            )
        return Findings(*excerpt(self._resolution, range(index.size)))

    def result(self, full: bool) -> Columns:
        with self._resolution.lock:
            records = self._resolution.index.records.copy()
            entity_at = self._resolution.membership.entity.copy()
        places = sorted(entity_at)
        ids = objects([(records[place].id for place in places)])
        return {"id": ids, "entity": np.array([entity_at[place] for place in places])}

    def name(self, id: Any, source: Any, side: int) -> str:
        return id_text(id)
