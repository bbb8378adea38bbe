import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from typing import Any

from .._base import checks
from .._base.locking import OwnLock, locked
from .._base.pickling import Pickled
from .._base.types import State
from .._tables.columns.kinds import checked_kinds
from .._tables.entities.rules import Rules, names_in
from .fields import Id, checked_id, fields_of
from .lookups import matches
from .resolution import Change, Options, Resolution
from .store import Store

Changes = list[tuple[Id, int | None]]


class Resolver(Pickled):
    """The entities of records that come, change and go, under ids that last.

    It scores records as `dedupe` does, and needs no labels. An entity's id is a number that is
    never used again. In a merge the larger entity keeps its id, and in a split the larger part.

    `add`, `remove` and `label` each return `(id, entity)` for every record whose entity is new or
    has changed. Those may include earlier records, which it looks at again as it learns more.
    A call that is interrupted still takes effect, and the next one returns its changes.

    Parameters
    ----------
    threshold
        The probability above which two records are linked.
    ignore
        Fields that are neither compared nor kept.
    missing
        Further values that mean "not known".
    kinds
        What fields hold, where the guess is wrong, as in `{"who": "person"}`.
    unique, match_on, must_agree
        Rules, as for `dedupe`. A record's source is the start of its id, as in `"crm:17"`.

    Examples
    --------
    >>> from streamsim import Resolver
    >>> resolver = Resolver()
    >>> resolver.add("c3", {"name": "Ann Lee", "town": "Leeds"})
    [('c3', 1)]
    >>> resolver.add("c9", {"name": "Tom Okafor", "town": "Hull"})
    [('c9', 2)]
    >>> resolver.add("c17", {"name": "LEE, Ann", "town": "Leeds"})
    [('c17', 1)]
    >>> resolver.label("c17", "c3", False)
    [('c17', 3)]

    """

    _lock = OwnLock()

    def __init__(
        self,
        threshold: float = 0.5,
        *,
        ignore: Sequence[str] = (),
        missing: Sequence[str] = (),
        kinds: Mapping[str, str] | None = None,
        unique: Sequence[str] = (),
        match_on: Sequence[str] | Sequence[Sequence[str]] = (),
        must_agree: Sequence[str] = (),
    ) -> None:
        checks.number("threshold", threshold, 0, 1)
        rules, kinds = Rules.of(unique, match_on, must_agree), checked_kinds(kinds or {})
        options = Options(float(threshold), names_in(ignore), names_in(missing), kinds, rules)
        self._resolution = Resolution.empty(options)
        self._untold: Changes = []  # Those of a call that was interrupted.

    def __len__(self) -> int:
        return len(self._resolution.index)

    def __contains__(self, id: Id) -> bool:
        return str(id) in self._resolution.index.places

    def _whole(self, operation: Callable[[], Iterable[Change]]) -> Changes:
        """Ctrl-C reaches only the main thread, so another does the work, and always ends it."""
        done: Future[None] = Future()

        def work() -> None:
            try:
                with self._lock:
                    self._untold += [(change.id, change.entity) for change in operation()]
                    done.set_result(None)
            except BaseException as error:
                done.set_exception(error)

        if threading.current_thread() is not threading.main_thread():
            with self._lock:
                return [(change.id, change.entity) for change in operation()]
        threading.Thread(target=work).start()
        done.result()
        told, self._untold = self._untold, []
        return told

    def add(self, id: Id, record: Any) -> Changes:
        """Add a record, or replace the one with its id. The ids 7 and "7" are the same.

        A record is a dict of text, numbers and vectors, or a string. Its field `id` is left out.
        """
        records = [(checked_id(id), self._fields(record))]
        return self._whole(lambda: self._resolution.add(records))

    def remove(self, id: Id) -> Changes:
        """Remove a record, whose entity is then given as None. An unknown id changes nothing."""
        return self._whole(lambda: self._resolution.remove(checked_id(id)))

    def label(self, left_id: Id, right_id: Id, is_match: bool) -> Changes:
        """Say that two records are the same thing, or are not. That holds, and it teaches.

        A label waits for a record that is not here yet. Where labels contradict, the later wins.
        """
        if is_match not in (True, False):
            raise ValueError(f"a label is True or False, not {checks.brief(is_match)}")
        ids = checked_id(left_id), checked_id(right_id)
        return self._whole(lambda: self._resolution.label(*ids, bool(is_match)))

    @locked
    def entity(self, id: Id) -> int:
        """A record's entity."""
        if id not in self:
            raise KeyError(f"the resolver has no record {checks.brief(id)}")
        return self._resolution.membership.entity[self._resolution.index.places[str(id)]]

    @locked
    def members(self, entity: int) -> list[Id]:
        """The ids of an entity's records. One that has been merged away or emptied has none."""
        places = sorted(self._resolution.membership.members.get(entity, ()))
        return [self._resolution.index.records[place].id for place in places]

    @locked
    def match(self, record: Any, k: int = 3) -> list[tuple[int, float]]:
        """Up to k of `(entity, probability)` for a record, best first. Nothing is stored."""
        checks.whole("k", k, 1)
        return matches(self._resolution, self._fields(record), k)

    def _fields(self, record: Any) -> State:
        return fields_of(record, self._resolution.options.ignore)

    @locked
    def __getstate__(self) -> State:
        with closing(Store.for_writing(None)) as store:
            return {"store": store.bytes_of(self._resolution)}

    def __setstate__(self, state: State) -> None:
        """The store is its bytes, or its path."""
        with closing(Store.for_reading(state["store"])) as store:
            self._resolution, self._untold = store.resolution(), []
