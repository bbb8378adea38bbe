"""Which record or label each change is meant for."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from streamsim._base.checks import brief, identifier
from streamsim._inputs.names import bare
from streamsim._inputs.records import Record
from streamsim._resolving.fields import Fields, Id, checked_id, fields_of
from streamsim._resolving.label_book import pair_of
from streamsim._resolving.resolution import Resolution
from streamsim._resolving.store import Entries

from .._base.escaping import unescaped
from .._records import json_message
from .._records.cells import Labels
from .._records.changes import NEW_KEY, OLD_KEY, Action, ChangeDecoder, Event, is_unchanged
from .._records.decoder import follow
from .runs import Unsaved

_LEAST_LIKENESS = 50  # Out of 100, of two sources' records that have one id.
_OF_LABELS = {"leftid", "rightid", "label"}
LABELS, OWN_IDS, SHARED_KEYS = "labels", "own ids", "shared keys"  # Kinds of source.


class Put(NamedTuple):
    id: Id
    fields: Fields


class Removal(NamedTuple):
    id: Id


class Verdict(NamedTuple):
    left_id: Id
    right_id: Id
    is_match: bool | None  # None takes a label back.


Step = Put | Removal | Verdict | None  # None asks that all before it be applied first.


@dataclass
class Sources:
    """What is known of the files and topics. It is committed with the records."""

    ids: str | None = None  # "shared" or "separate", if that was said.
    first: str | None = None  # A record with no entry came from here, under its id as its key.
    kinds: dict[str, str] = field(default_factory=dict)


class Router:
    """It remembers each record's source and key, and the key of each row that is a label.

    A source has `OWN_IDS` if its keys are fields other than the id. It has `SHARED_KEYS` once two
    of its records have come under one key, such as a tenant's, and from then on only ids count.
    """

    def __init__(
        self, decoder: ChangeDecoder, resolution: Resolution, sources: Sources, entries: Entries
    ) -> None:
        self._decoder, self._answer = decoder, Labels(decoder.reading)
        self._resolution, self._sources, self._entries = resolution, sources, entries
        self._id, self.names = decoder.reading.id or "id", set[str]()  # Those of the cells seen.
        self._lead = Counter[tuple[str, str]]()  # Of alike over unlike records with one id.
        self._keyed = {
            tuple(origin): name.removeprefix("record ")
            for name, origin in entries.items()
            if name.startswith("record ") and origin[1]
        }

    def steps(
        self, record: Record, source: str, key: Any, headers: Mapping[str, Any]
    ) -> Iterator[Step]:
        """A `ValueError` rejects the record, and comes before any step that changes anything."""
        event: Event = record.label or Event()
        source, raw = str(event.topic or source), key or event.key
        cells = {name: unescaped(cell) for name, cell in record.items[0].items()}
        names = {bare(str(name)): name for name in cells}
        key = self._decoder.key(raw) if raw else None
        others = {
            n: self._decoder.key(own, raw)
            for n, own in {**event.headers, **headers}.items()
            if n in (NEW_KEY, OLD_KEY)
        }
        is_gone = event.action is Action.DELETE or json_message.is_deleted(cells)
        if event.action is Action.TRUNCATE:
            yield from self._emptied(source)
        elif event.action is Action.NOTHING:
            return
        elif names.keys() >= _OF_LABELS or self._sources.kinds.get(source) == LABELS:
            row = {own: cells[names[own]] for own in _OF_LABELS & names.keys() if not is_gone}
            yield from self._label(
                row, source, key if event.is_of_table or is_gone else None, event
            )
        else:
            column = self._id if self._id in cells else names.get(bare(self._id), "")
            name = cells.pop(column, None)
            name = follow(cells, self._id) if name is None and "." in self._id else name
            if name is not None and isinstance(key, dict) and bare(self._id) not in map(bare, key):
                self._sources.kinds.setdefault(source, OWN_IDS)
            name = None if name == "" else name
            if is_gone:
                yield from self._gone(source, name, key, event, others.get(NEW_KEY))
            else:
                yield from self._put(source, name, key, cells, event, others.get(OLD_KEY))

    def check_ids(self) -> None:
        """Stop, with nothing stored, if two sources seem to have ids of their own."""
        for sources in -self._lead:
            both = " and ".join(source.removeprefix("file ") for source in sources)
            raise Unsaved(
                f"{both} give the same ids to unlike records. If each has its own ids, give --ids "
                "separate and a new state. If the later is to replace the earlier, --ids shared"
            )

    def _named(self, source: str, name: Any) -> Id:
        name = _checked(name)
        is_apart = self._sources.ids == "separate"
        return checked_id(f"{_short(source)}:{name}") if is_apart else name

    def _id_in(self, source: str, key: Any) -> Id:
        if key is None:
            raise ValueError(f"the record has no {self._id} and no key; --id names its id's field")
        if isinstance(key, dict):
            is_named = self._decoder.reading.id and self._id in key
            parts = [key[self._id]] if is_named else list(key.values())
            key = parts[0] if len(parts) == 1 else "|".join(map(str, parts))
        return self._named(source, key)

    def _origin(self, name: Id) -> list[Any]:
        return list(self._entries.get(f"record {name}") or [self._sources.first, None])

    def _note(self, name: Id, source: str | None, key: Any = None) -> None:
        """With no source, it is forgotten."""
        self._keyed.pop(tuple(self._origin(name)), None)
        self._sources.first, text = self._sources.first or source, None
        if source and key is not None:
            kind = self._sources.kinds.get(source)
            if (source, _text(key)) in self._keyed:
                self._sources.kinds[source] = SHARED_KEYS
            elif kind == OWN_IDS or not (kind or self._is_id(source, key, name)):
                self._keyed[source, (text := _text(key))] = str(name)
        is_plain = not source or (source == self._sources.first and not text)
        self._entries.put(f"record {name}", None if is_plain else [source, text])

    def _is_id(self, source: str, key: Any, name: Id) -> bool:
        try:
            return str(self._id_in(source, key)) == str(name)
        except ValueError:
            return False

    def _under(self, source: str, key: Any) -> Id | None:
        """The record that came under a key."""
        if (kind := self._sources.kinds.get(source)) == SHARED_KEYS:
            raise ValueError(f"records share keys here, so {brief(key)} names none; give the id")
        if (name := self._keyed.get((source, _text(key)))) or kind == OWN_IDS:
            return name
        own = self._id_in(source, key)
        return None if self._origin(own)[1] else own

    def _put(
        self, source: str, name: Any, key: Any, cells: dict[str, Any], event: Event, old_key: Any
    ) -> Iterator[Step]:
        index, parts = self._resolution.index, key if isinstance(key, dict) else {}
        if name is None or (len(parts) > 1 and self._id in parts):
            name = self._id_in(source, key)
            cells = {own: cell for own, cell in cells.items() if own not in parts}
        else:
            name = self._named(source, name)
        self.names.update(cells if len(self.names) < 10_000 else ())
        left_out = [own for own, cell in cells.items() if is_unchanged(cell)]
        given = {n: c for n, c in cells.items() if not (str(n).startswith("__") or n in left_out)}
        fields, former = fields_of(given, self._resolution.options.ignore), name
        was_from, old_text = self._origin(name)
        if event.is_of_table and key is not None and self._sources.kinds.get(source) != SHARED_KEYS:
            if old_text and was_from == source and old_text not in (_text(key), _text(old_key)):
                raise ValueError(f"id {brief(name)} is another row's; --id names a unique field")
            if event.action is Action.UPDATE:
                former = self._keyed.get((source, _text(key)), name)
        if left_out or was_from != source:
            yield None
        if str(name) in index.places and was_from not in (None, source) and not self._sources.ids:
            is_alike = _are_alike(index.fields_by_id(name), fields)
            self._lead[was_from, source] += 1 if is_alike else -1
        if left_out:
            kept = {str(own).casefold() for own in left_out}
            before = index.fields_by_id(former).items()
            fields |= {n: value for n, value in before if kept & {n, n.partition(".")[0]}}
            fields = dict(sorted(fields.items()))
        if str(former) != str(name):  # Its id was changed.
            yield from self._removed(former)
        self._note(name, source, key)
        yield Put(name, fields)

    def _gone(self, source: str, name: Any, key: Any, event: Event, new_key: Any) -> Iterator[Step]:
        """A database fills a deleted row with blanks and zeros, so there only the key is true."""
        kind, index = self._sources.kinds.get(source), self._resolution.index
        is_primary = isinstance(key, dict) or (event.is_of_table and key is not None)
        goes_by_key = name is None or (is_primary and kind != SHARED_KEYS)
        if (name := self._under(source, key) if goes_by_key else self._named(source, name)) is None:
            return
        yield None
        if new_key is not None and str(name) in index.places:  # Its large values won't come again.
            if kind in (OWN_IDS, SHARED_KEYS):
                self._note(name, source, new_key)
                return
            if str(new := self._id_in(source, new_key)) not in index.places:
                self._note(new, source, new_key)
                yield Put(new, index.fields_by_id(name))
        yield from self._removed(name)

    def _removed(self, name: Id) -> Iterator[Step]:
        self._note(name, None)
        yield Removal(name)

    def _label(self, row: dict[str, Any], source: str, key: Any, event: Event) -> Iterator[Step]:
        """A blank label is passed over. A table's row takes back what it said before."""
        answer = self._answer(row["label"]) if row.keys() == _OF_LABELS else None
        ids = None if answer is None else [_checked(row["leftid"]), _checked(row["rightid"])]
        if ids:
            pair_of(*ids)
        if event.is_of_table:
            self._sources.kinds[source] = LABELS
        if key is not None:
            entry = f"label {source}\n{_text(key)}"
            if (old := self._entries.get(entry)) and old != ids:
                yield Verdict(old[0], old[1], None)
            self._entries.put(entry, ids)
        if ids:
            yield Verdict(ids[0], ids[1], answer)

    def _emptied(self, source: str) -> Iterator[Step]:
        yield None
        for entry in sorted(name for name in self._entries if name.startswith(f"label {source}\n")):
            left, right = self._entries[entry]
            self._entries.put(entry, None)
            yield Verdict(left, right, None)
        if self._sources.kinds.get(source) != LABELS:
            for _, stored in sorted(self._resolution.index.records.items()):
                if self._origin(stored.id)[0] in (None, source):
                    yield from self._removed(stored.id)


def _checked(cell: Any) -> Id:
    if isinstance(cell, float):  # As a workbook gives a whole number.
        cell = identifier(cell)
    return checked_id(cell.strip() if isinstance(cell, str) else cell)


def _text(key: Any) -> str:
    return json.dumps(key, sort_keys=True, default=str)


def _short(source: str) -> str:
    """A file's name without its folder and its ending, or a topic's name."""
    path = source.removeprefix("file ")
    return source if path == source else PurePath(path).name.partition(".")[0]


def _are_alike(old: Fields, new: Fields) -> bool:
    texts = (" ".join(str(own[n]) for n in sorted(own))[:500].lower() for own in (old, new))
    return not (old and new) or fuzz.token_set_ratio(*texts) >= _LEAST_LIKENESS
