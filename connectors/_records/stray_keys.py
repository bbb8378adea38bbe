"""Reading a record by the layout of others whose keys differ a little.

Guessing a layout costs far more than reading a row, and in some streams no two records have the
same keys. A record fits only where a layout of its own would read it the same.
"""

import math
import re
from collections.abc import Mapping
from itertools import filterfalse
from typing import Any, TypeAlias

from streamsim._inputs.names import SEPARATOR, SIDE_WORDS, bare, matcher_of

from .column_roles import Sample, role_names, suspect
from .feature_columns import LEAST_SAMPLED
from .json_message import CHANGE_EVENT
from .options import Reading
from .row_reader import Layout

Strays: TypeAlias = list[dict[str, Any]]  # For each side, the cells that have no column, by name.

_WORDS = re.compile(f"{SEPARATOR}+").split


class StrayKeyReader:
    """Reads a record by an existing layout, if it differs only by stray or missing keys."""

    def __init__(self, layout: Layout, reading: Reading, sample: Sample) -> None:
        self.layout, self._sample, roles = layout, sample, layout.roles
        self._keys = set(layout.columns)
        self._reserved = role_names(reading) | CHANGE_EVENT
        self._matchers = list(enumerate(map(matcher_of, roles.patterns or ())))
        sides = [side for side in roles.sides if isinstance(side, dict)]
        self._names = {name.casefold() for side in sides for name in side}
        # The keys that a record may lack. Columns that were listed must all be there.
        self._spare = {key for key in layout.unused if not self._may_matter(key, key)}
        self._features = {layout.columns[j] for s in sides if roles.patterns for j in s.values()}
        kept = [set(side) for side in layout.kept if isinstance(side, dict)]
        self._shared = len(set.intersection(*kept)) if kept else math.inf
        self._is_guessed = layout.is_pair and not (reading.left or reading.right)
        # Two keys may spell one feature, and a side may have taken its spelling from the other.
        is_as_spelled = all(n in layout.columns[j] for side in sides for n, j in side.items())
        has_twins = any(matches(key) for _, matches in self._matchers for key in layout.unused)
        self._is_firm = roles.patterns == () or bool(
            roles.patterns and is_as_spelled and not has_twins
        )

    def strays(self, value: Mapping[str, Any]) -> Strays | None:
        """What a record has for its items under other keys, or None if it does not fit."""
        extra = list(filterfalse(self._keys.__contains__, value))
        lacks = len(self._keys) + len(extra) > len(value)
        found: Strays = [{}, {}] if self.layout.is_pair else [{}]
        if not (extra or lacks):
            return found
        absent = self._keys.difference(value, self._spare) if lacks else ()
        if not self._is_firm or not self._features.issuperset(absent):
            return None
        # With few features left, or many other keys, the sides might be guessed otherwise.
        if 4 * (self._shared - len(absent)) <= max(4, len(value) * self._is_guessed):
            return None
        spellings: dict[str, str] = {}
        for key in extra:
            name, cell = key, value[key]
            for side, matches in self._matchers:
                if match := matches(key):
                    if (name := match[1]) in found[side] or self._is_number_as_text(name, cell):
                        return None
                    found[side][name] = cell
            if (
                self._may_matter(key, name)
                or (key in self._sample and not self._is_rare_number(key, cell))
                or spellings.setdefault(name.casefold(), name) != name
            ):
                return None
        return found

    def _may_matter(self, key: str, name: str) -> bool:
        """Whether a key might take a role, speak for other sides, or be a known feature's."""
        folded = name.casefold()
        words = [folded] if folded.isalnum() else _WORDS(folded)
        return (
            folded in self._names
            or words[0] in SIDE_WORDS
            or words[-1] in SIDE_WORDS
            or bare(key) in self._reserved
            or suspect(name) is not None
        )

    def _is_number_as_text(self, name: str, cell: Any) -> bool:
        """Under the matcher, it would be a number in a column of its own, and text as a stray."""
        features = self.layout.features
        return features.keeps_text and type(cell) is str and features.number(name, cell) is not None

    def _is_rare_number(self, key: str, cell: Any) -> bool:
        """Of any other, the file's first rows have something to say."""
        return len(self._sample[key]) < LEAST_SAMPLED and isinstance(cell, int | float)
