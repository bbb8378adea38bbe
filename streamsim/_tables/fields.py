"""The fields of a table, each with its way to say how alike two values are."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from rapidfuzz import distance, process
from scipy import sparse

from .._base.types import Array, Floats, Ints
from .._models.matrices.affine_map import unit_rows
from .._models.matrices.landmarks import robust_scaling
from .._window.nodes import distinct
from .dates import day_number
from .placeholders import letters_of
from .token_vectors import products, shortened, tf_idf, tokens_in

EQUAL, MISSING = 10, 11  # Levels of agreement. Those from 0 to 9 are tenths of similarity.
_COMPARED, _EDITED = 1000, 60  # The characters that a cosine looks at, and an edit distance.
_MOSTLY, _LEAST_QUANTITIES = 0.8, 20  # The share and count of values that make a column numbers.
_NOT_DIGITS = re.compile(r"\D+")
_BANDS = [(count, shift) for count in (16, 64, 256, 1024) for shift in (0, 0.5)]


class Comparison(NamedTuple):
    """How one field compares in each of some pairs. Both similarities are 0 where it is missing."""

    level: Array
    cosine: Array
    edit: Array


class Field(Protocol):
    name: str
    present: Array  # Which rows have a value.
    share: Floats  # For each row, the share of the others that have the same value.
    digits: Ints  # A number for each row, which is the same where their digits are.

    def compare(self, pairs: Ints) -> Comparison: ...

    @property
    def information(self) -> float:
        """How much a typical value narrows the table down, in nats."""
        return float(-np.log(self.share[self.present]).mean()) if self.present.any() else 0.0


def _number(text: str) -> float:
    try:
        return number if math.isfinite(number := float(text)) else math.nan
    except ValueError:
        return math.nan


class TextField(Field):
    """A column of text, numbers or dates. The last two are compared by their gap as well."""

    def __init__(self, name: str, cells: Sequence[str], are_dates: bool, chance: Ints) -> None:
        """`chance` is random pairs, which show what gaps are usual."""
        self.name = name
        self._spelling, examples = distinct(cells)  # Work is done once for each spelling.
        texts, copies = [cells[row][:_COMPARED] for row in examples], np.bincount(self._spelling)
        places = np.array(list(map(day_number if are_dates else _number, texts)), float)
        plain = list(map(letters_of, texts))
        keys = zip(plain, places.tolist(), strict=True)
        # 7.0 is 7, but a float can't tell long codes apart.
        same = distinct(place if abs(place) < 1e15 else letters for letters, place in keys)[0]
        self.present = np.array(list(map(bool, texts)))[self._spelling]
        self._value = np.where(self.present, same[self._spelling], -1)
        count = max(1, int(self.present.sum()))
        self.share = np.maximum(np.bincount(same, copies)[self._value] - 1, 1) / count

        self.digits = distinct(_NOT_DIGITS.sub("", text) for text in texts)[0][self._spelling]
        self._tokens = tokens_in(texts)
        self._vectors = shortened(tf_idf(self._tokens, copies * list(map(bool, texts))))
        self._starts = np.array([letters[:_EDITED] for letters in plain], object)
        places = places if are_dates else np.sign(places) * np.log1p(abs(places))
        self._place = places[self._spelling]
        gaps = self._gaps(chance)
        are_many = np.isfinite(self._place).sum() > max(_MOSTLY * count, _LEAST_QUANTITIES)
        self._chance_gaps = np.sort(gaps[(gaps == gaps) & are_many])

    def _gaps(self, pairs: Ints) -> Floats:
        gaps: Floats = abs(self._place[pairs[:, 0]] - self._place[pairs[:, 1]])
        return gaps

    def tokens(self) -> Any:
        return self._tokens[self._spelling]

    def search_vectors(self) -> Any:
        """A number or a date is searched by the bands of rank that it is in, not by its digits."""
        if not len(self._chance_gaps):
            return self._vectors[self._spelling]
        known = np.isfinite(self._place)
        rank = np.searchsorted(np.sort(self._place[known]), self._place[known]) / known.sum()
        room = 1 + max(_BANDS)[0]
        bands = [(rank * n + shift).astype(int) + room * j for j, (n, shift) in enumerate(_BANDS)]
        columns, starts = np.column_stack(bands).ravel(), np.cumsum([0, *known * len(bands)])
        shape = len(known), room * len(bands)
        return shortened(tf_idf(sparse.csr_matrix((np.ones(len(columns)), columns, starts), shape)))

    def compare(self, pairs: Ints) -> Comparison:
        a, b = self._value[pairs].T
        both = (a >= 0) & (b >= 0)
        level = np.where(both, EQUAL, MISSING).astype(np.int8)
        cosine, edit = both.astype(np.float32), both.astype(np.float32)
        differ = np.flatnonzero(both & (a != b))
        spellings = self._spelling[pairs[differ]]
        cosine[differ] = products(self._vectors, spellings)
        starts = self._starts[spellings.T].tolist()
        edit[differ] = process.cpdist(*starts, scorer=distance.OSA.normalized_similarity)
        similarity = np.maximum(cosine[differ], edit[differ] ** 2)
        if len(self._chance_gaps):  # A gap that chance gives once in 1,000 times counts as 1.
            gaps = self._gaps(pairs[differ])
            as_small = np.searchsorted(self._chance_gaps, gaps, side="right") + 1
            rarity = np.log10(len(self._chance_gaps) / as_small) / 3
            similarity = np.where(gaps == gaps, np.maximum(0.8 * similarity, rarity), similarity)
        level[differ] = np.clip(10 * similarity, 0, 9)
        return Comparison(level, cosine, edit)


class VectorField(Field):
    """A column of vectors, such as embeddings, compared by their cosine once standardised."""

    def __init__(self, name: str, vectors: Floats) -> None:
        self.name, self.present = name, np.asarray(~np.isnan(vectors).all(axis=1))
        centre, gain = robust_scaling(vectors)
        self.points = unit_rows(np.nan_to_num((vectors - centre) * gain)).astype(np.float32)
        self.digits = np.zeros(len(vectors), np.int64)
        same = distinct(map(bytes, self.points))[0]
        self.share = np.maximum(np.bincount(same)[same] - 1, 1) / max(1, self.present.sum())

    def compare(self, pairs: Ints) -> Comparison:
        parts = (self.points[part] for part in np.array_split(pairs, 1 + len(pairs) // 2000))
        cosine = np.hstack([np.einsum("ij,ij->i", own[:, 0], own[:, 1]) for own in parts]).clip(
            0, 1
        )
        closeness = 1 - np.sqrt(1 - cosine)  # It tells apart the cosines near 1.
        level = np.where(cosine > 1 - 1e-6, EQUAL, np.minimum(10 * closeness, 9)).astype(np.int8)
        level[~self.present[pairs].all(axis=1)] = MISSING
        return Comparison(level, cosine, closeness)
