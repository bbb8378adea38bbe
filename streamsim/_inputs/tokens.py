"""The tokens of texts: their words, and the parts of those."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Ints
from .._kernels.text.tables import TOKEN_SLOTS
from .._kernels.text.tokens import Texts, hashed_tokens
from .mixed_items import folded


class Tokens(NamedTuple):
    """Rows of tokens. Each token is a number, and a row has each of its own once, in order."""

    starts: Ints
    slots: Array

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def rows(self) -> list[Array]:
        return [self.slots[start:end] for start, end in itertools.pairwise(self.starts.tolist())]


def _tokens(count: int, keys: Ints) -> Tokens:
    """So many rows, from keys that each count on from those of the row before."""
    keys.sort()
    is_new = np.ones(len(keys), bool)
    is_new[1:] = keys[1:] != keys[:-1]
    keys = keys[is_new]
    starts = keys.searchsorted(np.arange(count + 1) * TOKEN_SLOTS)
    return Tokens(starts, (keys & TOKEN_SLOTS - 1).astype(np.int32))


def tokens_in(texts: Sequence[str]) -> Tokens:
    """A row for each text, with its words and their parts."""
    plain = list(map(folded, texts))
    sizes, nothing = [0, *map(len, plain)], np.zeros(len(plain), np.int64)
    characters = np.frombuffer("".join(plain).encode("utf-32-le"), np.uint32)
    packed = Texts(characters, np.cumsum(sizes), nothing, nothing, nothing)
    return _tokens(len(plain), hashed_tokens(packed, 2 * max(sizes), TOKEN_SLOTS))


def united(count: int, parts: Sequence[tuple[Tokens, Ints]]) -> Tokens:
    """So many rows, each with the tokens that it has in any part. A part says which are whose."""
    keys = [np.empty(0, np.int64)]
    for tokens, rows in parts:
        sizes = tokens.sizes[rows]
        entries = np.arange(sizes.sum()) + (tokens.starts[rows + 1] - sizes.cumsum()).repeat(sizes)
        keys.append(np.arange(count).repeat(sizes) * TOKEN_SLOTS + tokens.slots[entries])
    return _tokens(count, np.concatenate(keys))
