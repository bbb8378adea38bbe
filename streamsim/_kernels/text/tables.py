"""The tables that hold what is learned about text. No vocabulary changes their size."""

from typing import NamedTuple

from ..._base.types import Array, Floats, Ints

TOKEN_SLOTS, TRAIT_SLOTS, WORD_SLOTS = 1 << 20, 1 << 16, 1 << 18

CONTAINING, OWN = range(2)  # The columns of `tokens`.
ITERATE, MEAN = range(2)  # Those of `traits`.
WEIGHT, SQUARES, PENDING = range(3)  # Those of `words`. The last is zero between pairs.
THRESHOLD, PAIRS, ITEMS = range(3)  # Those of `views`.

SHRINK_EVERY, SHRINK = 50, 0.998


class Tables(NamedTuple):
    tokens: Array  # Its own weights are stored without the shrinking since the last sweep.
    traits: Floats
    words: Array
    views: Floats  # A row for the whole record, then one for each field.
    salts: Ints  # They keep one view's tokens and traits apart from another's.
