"""The checks that a record must pass before it is learned, or scored."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.checks import WrongLength, listed
from .._base.errors import warn
from .._base.types import Array, Item
from .._inputs.encoders import Encoded, Encoder
from .._inputs.features import Features
from .._inputs.name_guard import NewNameGuard
from .._inputs.names import spelling_key
from .._inputs.records import Rows
from .._models.model import Model

BLANK = "an item is empty, or has no feature that the model knows"


class Admitted(NamedTuple):
    encoded: Encoded
    restarts: bool  # The model is to start again, with this record.


def admit(
    encoder: Encoder,
    items: Sequence[Item],
    guard: NewNameGuard,
    known: Features,
    check: Callable[[int], None],
) -> Admitted:
    """Show the guard a labelled record, if it is valid and its width passes `check`."""
    try:
        encoded = encoder.encode(items, known)
        afresh = guard.if_misled(known)
    except WrongLength as error:
        encoder.encode(items, afresh := Features())  # Its own sides must agree.
        if not guard.is_outvoted(known, error.found):
            raise
    if afresh:
        encoded = encoder.encode(items, known := afresh)
    restarts = afresh is not None
    offered = encoded.features
    if offered is known and guard.counts(known, encoded.packed):
        return Admitted(encoded, restarts)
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


def are_ignored(model: Model, names: Collection[Hashable]) -> bool:
    """Whether unknown names would neither count in a score nor call for a warning."""
    known = model.features
    is_minor = not model.counts_unknown and 2 * len(names) < known.width and known.are_named
    return is_minor and known.spellings.keys().isdisjoint(map(spelling_key, names))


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
