"""Traits: sets of items that can be named, by a class, a word or a range of one feature."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Array
from .._inputs.records import Rows

_CUTS = 0.1, 0.3, 0.5, 0.7, 0.9  # Quantiles, at which a feature's values are parted.
_MOST_FEATURES, _MOST_NAMED = 1024, 500
_LEAST_HOLDERS = 5  # Items. A rarer word is no trait.
_WORD = re.compile(r"\w{2,30}")
_LONGEST_NAME = 60


class Trait(NamedTuple):
    kind: str  # "class", "word" or "feature".
    name: str
    relation: str = ""  # Of a feature: ">", "≤" or "is missing".
    value: float | None = None

    def __str__(self) -> str:
        if self.kind != "feature":
            return f"“{self.name}”" if self.kind == "word" else f"class {self.name}"
        return f"{self.name} {self.relation}" + ("" if self.value is None else f" {self.value:.4g}")


class Traits(NamedTuple):
    each: list[Trait]
    members: Array  # traits × items: whether the item has it.


def traits_of(items: Rows, names: Sequence[Hashable]) -> Traits:
    """Those of features and of words. Of very many features, it takes the commonest."""
    given = np.count_nonzero(np.nan_to_num(items.values), axis=0)
    columns = np.sort(np.argsort(-given, kind="stable")[:_MOST_FEATURES])
    values, words = np.ascontiguousarray(items.values[:, columns].T), _words(items.texts)
    ordered, is_missing = np.sort(values), np.isnan(values)
    places = np.outer((~is_missing).sum(axis=1) - 1, _CUTS).astype(int)
    each, members = list[Trait](), list[Array]()
    for j, cuts in enumerate(np.take_along_axis(ordered, places, 1).tolist() if len(items) else ()):
        name = names[columns[j]]
        name = str(name)[:_LONGEST_NAME] if isinstance(name, str) else f"feature {name}"
        for cut in dict.fromkeys(cut for cut in cuts if cut == cut):
            each += Trait("feature", name, ">", cut), Trait("feature", name, "≤", cut)
            members += values[j] > cut, values[j] <= cut
        if is_missing[j].any():
            each.append(Trait("feature", name, "is missing"))
            members.append(is_missing[j])
    numeric = np.array(members, bool).reshape(len(each), len(items))
    return Traits(each + words.each, np.vstack([numeric, words.members]))


def classes_among(classes: Array) -> Traits:
    """From each item's class as text, which is empty if it has none."""
    names = [name for name, _ in Counter(filter(None, classes.tolist())).most_common(_MOST_NAMED)]
    each = [Trait("class", name[:_LONGEST_NAME]) for name in names]
    return Traits(each, np.array(names, str)[:, None] == classes)


def _words(texts: Array) -> Traits:
    joined = [" ".join(text.values())[:1000].lower() if text else "" for text in texts.tolist()]
    words = {text: dict.fromkeys(_WORD.findall(text)) for text in dict.fromkeys(joined)}
    holders = Counter(word for text in joined for word in words[text]).most_common(_MOST_NAMED)
    common = [word for word, count in holders if count >= _LEAST_HOLDERS]
    row, members = {w: i for i, w in enumerate(common)}, np.zeros((len(common), len(texts)), bool)
    for item, text in enumerate(joined if common else ()):
        members[[row[word] for word in words[text] if word in row], item] = True
    return Traits([Trait("word", word) for word in common], members)


def telling(traits: Traits, group: Array, most: int = 3) -> list[Trait]:
    """The traits that best part a group of the items from the rest, each of another name."""
    if group.all() or not group.any():
        return []
    inside = np.count_nonzero(traits.members & group, axis=1)
    outside = np.count_nonzero(traits.members, axis=1) - inside
    gaps = inside / group.sum() - outside / (~group).sum()
    return [traits.each[i] for i in best_of_each(traits.each, np.where(gaps > 0.2, gaps, 0), most)]


def best_of_each(each: Sequence[Trait], merits: Array, most: int) -> list[int]:
    """The places of the traits of most merit, with no name twice and none of no merit."""
    best: dict[tuple[str, str], int] = {}
    for i in np.argsort(-merits, kind="stable")[: np.count_nonzero(merits > 0)].tolist():
        if len(best) < most:
            best.setdefault(each[i][:2], i)
    return list(best.values())
