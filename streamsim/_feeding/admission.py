"""The checks that a record must pass before it is learned, or scored."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.checks import WrongLength, listed
from .._base.errors import warn
from .._base.types import Array, Item
from .._inputs.features import Features
from .._inputs.name_guard import NewNameGuard
from .._inputs.names import spelling_key
from .._inputs.records import Rows
from .._models.model import Encoded, Model

BLANK = "an item is empty, or has no feature that the model knows"


class Admitted(NamedTuple):
    encoded: Encoded
    restarts: bool  # The model is to start again, with this record.


def admit(
    model: Model,
    items: Sequence[Item],
    guard: NewNameGuard,
    known: Features,
    check: Callable[[int], None],
) -> Admitted:
    """Show the guard a labelled record, if it is valid and its width passes `check`."""
    if encoded := _only_counted(model, items, guard, known, check):
        return Admitted(encoded, False)
    return _examined(model, items, guard, known, check)


def _only_counted(
    model: Model,
    items: Sequence[Item],
    guard: NewNameGuard,
    known: Features,
    check: Callable[[int], None],
) -> Encoded | None:
    """The quick way, for a record that brings nothing new but names that are turned away."""
    if not guard.is_quiet():
        return None
    rest, strays = known.set_apart(items) if guard.closed and guard.is_shut() else (items, ())
    try:
        encoded = model.encode(rest, known)
    except ValueError:
        return None
    if encoded.features is not known:
        return None
    if strays and not (
        may_be_turned_away(known, strays, len(strays), check) and guard.turns_away(strays)
    ):
        return None
    return encoded if guard.counts(known, encoded.packed) else None


def may_be_turned_away(
    known: Features, names: Collection[Hashable], most: int, check: Callable[[int], None]
) -> bool:
    """Whether unknown names, at `most` so many in a record, call for no error and no warning."""
    try:
        check(known.width + most)
    except ValueError:
        return False
    return _are_foreign(known, names)


def to_score(model: Model, items: Sequence[Item]) -> Encoded:
    rest, unknown = model.features.set_apart(items)
    return model.encode(rest if unknown and are_ignored(model, unknown) else items)


def are_ignored(model: Model, names: Collection[Hashable]) -> bool:
    """Whether unknown names would neither count in a score nor call for a warning."""
    known = model.features
    return not model.counts_unknown and 2 * len(names) < known.width and _are_foreign(known, names)


def _are_foreign(known: Features, names: Collection[Hashable]) -> bool:
    """Whether names stand for no known feature, in any spelling."""
    return known.are_named and known.spellings.keys().isdisjoint(map(spelling_key, names))


def _examined(
    model: Model,
    items: Sequence[Item],
    guard: NewNameGuard,
    known: Features,
    check: Callable[[int], None],
) -> Admitted:
    try:
        encoded = model.encode(items, known)
        afresh = guard.if_misled(known)
    except WrongLength as error:
        model.encode(items, afresh := Features())  # Its own sides must agree.
        if not guard.is_outvoted(known, error.found):
            raise
    if afresh:
        encoded = model.encode(items, known := afresh)
    restarts = afresh is not None
    offered = encoded.features
    row = np.ndarray((1, len(items), offered.width), buffer=encoded.packed)
    if offered is known:
        guard.saw(known, row)
        return Admitted(encoded, restarts)
    check(offered.width)
    new = guard.admit(known, offered, row)
    if len(new) < offered.width - known.width:
        features = Features([*known.names, *(offered.names[j] for j in new)]) if new else known
        encoded = Encoded(features, row[..., [*range(known.width), *new]].tobytes(), encoded.texts)
    return Admitted(encoded, restarts)


def note_order(model: Model, known: Features, features: Features, item: Any) -> None:
    """Note whether an item that brings new features has them all in their order."""
    if features.width > known.width:
        model.name_guard.is_reordered |= not features.is_order_of(item)


def prepared(model: Model, items: Sequence[Item]) -> Encoded:
    """Admit a labelled record, and make the model ready to learn it."""
    guard = model.name_guard
    if encoded := _only_counted(model, items, guard, model.features, model.check_width):
        return encoded
    encoded, restarts = _examined(model, items, guard, model.features, model.check_width)
    if restarts:
        model.restart()
    if encoded.features is not model.features:
        note_order(model, model.features, encoded.features, items[0])
        model.grow(encoded.features)
    return encoded


def blank_records(model: Model, features: Features, rows: Rows) -> Array:
    """Which records have an item that the model can say nothing about. It warns of odd names."""
    known = model.features
    values = rows.values[:, :, : known.width if model.seen else None]
    has_something = (values == values).any(axis=2) | rows.texts.astype(bool)
    if features is not known and model.seen:
        unknown = features.names[known.width :]
        lacking = int(np.isnan(values).all(axis=(0, 1)).sum())
        if 2 * min(len(unknown), lacking) >= known.width > 0 and not model.counts_unknown:
            expected = listed(map(str, known.names), most=6)
            warn(f"items have features that were never learned, in place of most of {expected}")
    blank: Array = ~has_something.all(axis=1)
    return blank
