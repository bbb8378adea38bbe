"""Guessing the role of each column, from a record's keys or a table's header."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from streamsim._base.checks import brief
from streamsim._inputs import written
from streamsim._inputs.names import ID_NAME, bare, convention_of, match_sides, natural_key
from streamsim._inputs.vectors import whole_item

from . import cells
from .options import Reading
from .text_use import is_prose

Sample = Mapping[str, Sequence[Any]]  # The first values of each column, where a file offers them.

_LABELS = (
    *("label", "y", "target", "class", "match", "similar", "same", "duplicate"),
    *("ismatch", "issimilar", "issame", "isduplicate"),
)
_CLASSES = ("label", "class", "target", "species", "variety", "category", "outcome", "y")
LABEL_NAMES = {*_LABELS, *_CLASSES}
_TIMES = ("time", "timestamp", "eventtime", "ts", "datetime", "date", "createdat")
_IDS = ("id", "uniqueid", "itemid", "key", "uuid")
_WHOLE_PAIRS = (("left", "right"), ("x", "x2"), ("x1", "x2"))
_RANKINGS = (("query", "clicked", "skipped"), ("anchor", "positive", "negative"))
_WHOLE_ITEMS = ("features", "vector", "embedding", "item")
_ID_PAIRS = (
    ("leftid", "rightid"),
    ("id1", "id2"),
    ("idl", "idr"),
    ("ltableid", "rtableid"),
    ("qid1", "qid2"),
    ("ida", "idb"),
)
_DATE_NAME = re.compile(r"(?i)(.*[\W_])?(date|datetime|timestamp)([\W_].*)?|.*ed_at")
_MAY_BE_SUSPECT = re.compile(r"id|date|timestamp|ed_at")  # Many times as quick as those two.


class Expect(Enum):
    """What kind of records an input should hold."""

    ANYTHING = "labelled pairs or items"
    PAIRS = "pairs"
    ITEMS = "single items"
    CATALOGUE = "items with ids"


@dataclass
class Roles:
    """Which columns hold the items, the label, the ids and the time.

    Column indices. A side is one column that holds the whole item, or a column a feature.
    """

    sides: list[int | dict[str, int]] = field(default_factory=list)
    ids: list[int | None] = field(default_factory=list)
    label: int | None = None
    time: int | None = None
    key: int | None = None
    kept: dict[str, int] = field(default_factory=dict)
    ranks: bool = False  # The sides are a query and the item chosen for it,
    skipped: int | None = None  # and this has one other, or a list of them.
    # How a further column would join each side: there are none where it would join neither. With
    # None, any further column might change the guesses.
    patterns: tuple[str, ...] | None = None


def role_names(reading: Reading) -> set[str]:
    """The bare names by which a column may be given a role."""
    groups = _LABELS, _CLASSES, _TIMES, _IDS, _WHOLE_ITEMS, *_WHOLE_PAIRS, *_RANKINGS, *_ID_PAIRS
    given = ",".join(reading.named_columns()).split(",")
    return {name for group in groups for name in group} | set(map(bare, given))


def is_time(name: str, reading: Reading) -> bool:
    return name == reading.time.rpartition(".")[2] if reading.time else bare(name) in _TIMES


def position_of(target: str | None, count: int) -> int | None:
    """The column that first, last, 1, 2… or -1, -2… names."""
    place = {"first": "1", "last": "-1"}.get(target or "", target or "")
    if not re.fullmatch(r"-?[1-9]\d{0,5}", place) or abs(int(place)) > count:
        return None
    return int(place) - 1 if int(place) > 0 else count + int(place)


def suspect(name: str) -> str | None:
    """Why a feature's name says that it is no feature."""
    if not _MAY_BE_SUSPECT.search(name.lower()):
        return None
    return "an id" if ID_NAME.fullmatch(name) else "a date" if _DATE_NAME.fullmatch(name) else None


def _is_number(cell: Any) -> bool:
    """Under either decimal mark: 1,5 and 1,037.02 are not vectors."""
    return isinstance(cell, str) and any(written.number(cell, mark) is not None for mark in ".,")


def pattern_of(text: str) -> str:
    return "(.+)".join(map(re.escape, text.split("*", 1)))


class Guesser:
    """Guesses each column's role. Each method takes the columns that it finds out of `free`."""

    def __init__(
        self, columns: Sequence[str], reading: Reading, sample: Sample, keeps_text: bool
    ) -> None:
        self._keeps_text = keeps_text
        self._columns, self._reading, self._sample = columns, reading, sample
        self.free = dict(enumerate(columns))
        self._patterns: tuple[str, ...] | None = None

    def roles(self, expect: Expect) -> Roles:
        reading = self._reading
        kept = {n: j for n in reading.keep for j, c in self.free.items() if bare(c) == bare(n)}
        time, key = self._named("time"), self._named("join_on")
        if expect is Expect.CATALOGUE:
            roles = self._item(None)
            if self._keeps_text:  # A date is then one more field.
                return roles
        elif reading.target or expect is Expect.ITEMS:
            roles = self._item(self._target())
        elif pair := self._ranking() or self._pair() or self._bare_label(key):
            roles = pair
        elif expect is Expect.ANYTHING and (target := self._target()) is not None:
            roles = self._item(target)
        else:
            raise ValueError(
                f"no pair among {brief(list(self._columns))}: expected left and right, or columns "
                "such as left.a and right.a. Name a pair's sides with --left and --right, or the "
                "class of single items with --target"
                + ", or its ids with --left-id and --right-id"
                * bool(reading.tables)
            )
        roles.key, roles.kept = key, kept | ({str(reading.join_on): key} if key is not None else {})
        names = [name for name in _TIMES if not ("date" in name and self._holds_fractions(name))]
        roles.time = self._first(names) if time is None else time
        for side in roles.sides:
            if roles.time is not None and isinstance(side, dict) and roles.time in side.values():
                del side[self._columns[roles.time]]
        return roles

    def _holds_fractions(self, name: str) -> bool:
        """Whether a column has small numbers that are not all whole, as a date that was scaled."""
        seen = [
            c for own in self.free.values() if bare(own) == name for c in self._sample.get(own, ())
        ]
        times = [time for time in map(cells.seconds, seen) if time is not None]
        return any(time % 1 for time in times) and max(map(abs, times)) < 1e5

    def _find(self, name: str) -> int | None:
        for key in (str, bare):
            for index, column in self.free.items():
                if key(column) == key(name):
                    del self.free[index]
                    return index
        return None

    def _first(self, names: Sequence[str]) -> int | None:
        return next((index for name in names if (index := self._find(name)) is not None), None)

    def _named(self, option: str) -> int | None:
        """The column that an option names. A record may lack it, as when it has no label."""
        name = getattr(self._reading, option)
        return self._find(name) if name else None

    def _only(self, names: Sequence[str], flag: str) -> int | None:
        found = [column for column in self.free.values() if bare(column) in names]
        if len(found) > 1 and "label" not in map(bare, found):
            raise ValueError(f"{' and '.join(found)} could each be the label; choose with {flag}")
        return self._first(names)

    def _target(self) -> int | None:
        if self._reading.target or self._reading.label:
            named = self._named("target" if self._reading.target else "label")
            place = position_of(self._reading.target, len(self._columns))
            return self._take([place])[0] if named is None and place is not None else named
        weak = _CLASSES[-3:]  # These are often features too.
        strong = self._only(_CLASSES[:-3], "--target")
        return self._only(weak, "--target") if strong is None else strong

    def _holds_items(self, column: str) -> bool:
        values = [v for v in self._sample.get(column, ())[:20] if not written.is_missing(v)]
        wholes = (whole_item(v) is not None and not _is_number(v) for v in values)
        return 2 * sum(wholes) > len(values)

    def _item(self, target: int | None) -> Roles:
        name = self._named("id") if self._reading.id else self._first(_IDS)
        if name is None and not self._reading.id:
            name = self._first([c for c in self.free.values() if suspect(c) == "an id"][:1])
        chosen = self._reading.features
        whole = [c for c in self.free.values() if self._holds_items(c)]
        if not self._sample:
            others = [c for c in self.free.values() if bare(c) not in _TIMES]
            whole = others if others == ["x"] else [c for c in others if bare(c) in _WHOLE_ITEMS]
        chosen = chosen or (tuple(self.free.values())[1:] if self._keeps_text else ())
        if len(whole) == 1 and not chosen and (index := self._find(whole[0])) is not None:
            side: Any = index
            patterns: Any = () if bare(whole[0]) in _WHOLE_ITEMS and not self._keeps_text else None
        else:
            side = {column: index for index, column in self.free.items()}
            patterns = None if whole else (pattern_of("*"),)
        is_by_place = position_of(self._reading.target, sys.maxsize) is not None
        return Roles([side], [name], target, patterns=None if is_by_place else patterns)

    def _ranking(self) -> Roles | None:
        labelled = self._reading.label or not set(_LABELS).isdisjoint(map(bare, self.free.values()))
        for *names, skipped in () if labelled or self._reading.left else _RANKINGS:
            if sides := self._both([(names[0], names[1])]):
                ids = [self._find(f"{name}_id") for name in names]
                return Roles(list(sides), ids, ranks=True, skipped=self._find(skipped))
        return None

    def _bare_label(self, key: int | None) -> Roles | None:
        """A label with nothing but the id of its pair."""
        names = [bare(self._reading.label)] if self._reading.label else _LABELS
        rest = [c for c in self.free.values() if bare(c) not in (*names, *_TIMES)]
        if not any(bare(column) in names for column in self.free.values()):
            return None
        if key is not None:
            return Roles([], [], self._only(names, "--label"))
        if rest and all(suspect(column) == "an id" for column in rest):
            raise ValueError(
                f"there is a label but no pair; to join it to one, give --join-on {rest[0]}"
            )
        return None

    def _pair(self) -> Roles | None:
        before = dict(self.free)
        label = self._named("label")
        ids = [self._named("left_id"), self._named("right_id")]
        if ids == [None, None]:
            ids = list(self._both(_ID_PAIRS) or ids)
        sides = self._given_sides() if self._reading.left or self._reading.right else self._sides()
        if not sides and None in ids:
            self.free = before
            return None
        if label is None and not self._reading.label:
            label = self._only(_LABELS, "--label")
        sides = sides or [{}, {}]
        for position, side in enumerate(sides):
            if isinstance(side, dict) and ids[position] is None:
                names = sorted(
                    (n for n in side if suspect(n) == "an id"), key=lambda n: bare(n) not in _IDS
                )
                if names and names[0] not in self._reading.features + self._reading.categorical:
                    ids[position] = side.pop(names[0])
        return Roles(sides, ids, label, patterns=self._patterns)

    def _both(self, candidates: Sequence[tuple[str, str]]) -> list[int] | None:
        present = {bare(column): index for index, column in self.free.items()}
        for names in candidates:
            if all(name in present for name in names):
                return self._take([present[name] for name in names])
        return None

    def _take(self, sides: Sequence[Any]) -> list[Any]:
        for side in sides:
            for index in side.values() if isinstance(side, dict) else [side]:
                self.free.pop(index, None)
        return list(sides)

    def _masked(self) -> list[str]:
        return [self.free.get(index, "") for index in range(len(self._columns))]

    def _matched(self, *patterns: str) -> Sequence[Any]:
        self._patterns = patterns
        return match_sides(self._masked(), *patterns)

    def _given_sides(self) -> list[Any]:
        left, right = self._reading.left or "left", self._reading.right or "right"
        sides: Sequence[Any]
        self._patterns = ()
        if "*" in left and "*" in right:
            sides = self._matched(pattern_of(left), pattern_of(right))
        elif "," in left:
            names = [[name.strip() for name in side.split(",")] for side in (left, right)]
            if len(names[0]) != len(names[1]):
                raise ValueError("--left and --right must name as many columns as each other")
            sides = [dict(zip(names[0], map(self._find, side), strict=True)) for side in names]
        else:
            sides = [self._find(left), self._find(right)]
            if sides == [None, None]:  # A prefix, as for the columns query.a and query.b.
                sides = self._matched(*(re.escape(s) + "[._ ](.+)" for s in (left, right)))
        for flag, name, side in zip(("--left", "--right"), (left, right), sides, strict=True):
            if side is None or (isinstance(side, dict) and (not side or None in side.values())):
                raise ValueError(f"{flag} {name} is not among {brief(list(self._columns))}")
        return self._take(sides)

    def _sides(self) -> list[Any] | None:
        holders = sorted(filter(self._holds_items, self.free.values()), key=natural_key)
        # Without a sample, x and x2 are whole items. With one, they may be two features.
        scalar = [c for c in self.free.values() if c in self._sample and c not in holders]
        usable = [p for p in _WHOLE_PAIRS[1:] if not set(p) & set(map(bare, scalar))]
        if whole := self._both([_WHOLE_PAIRS[0], *usable]):
            self._patterns = ()
            return whole
        if patterns := convention_of(self._masked()):
            return self._take(self._matched(*patterns))
        if not (holders or self._reading.tables):  # There may be just two columns of prose.
            others = [
                c for c in self.free.values() if bare(c) not in LABEL_NAMES and not suspect(c)
            ]
            is_text = (is_prose(self._sample.get(column, ())[:20]) for column in others)
            holders = others if len(others) == 2 and all(is_text) else []
        return [self._find(column) for column in holders] if len(holders) == 2 else None
