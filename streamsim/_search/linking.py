"""From tables of items to their likely matches, and from those to entities."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Floats, Ints
from .._feeding.admission import blank_records
from .._inputs.records import Rows, item_keys
from .._kernels.learning.pair_loop import PROBABILITY, SIMILARITY
from .._models.composite import pair_scores
from .._models.model import Model
from .._window.nodes import distinct
from .finders import finder_for

CANDIDATES = 10  # For each item, within one table. Between two there are twice as many.
_QUERIES_AT_ONCE = 500
_WITNESSES = 4  # Members of each group that are compared before two are joined.
_AGREEMENT = 0.8  # Of the threshold, for their mean probability.


class Links(NamedTuple):
    """Scored pairs, the most similar first."""

    pairs: Ints
    similarity: Floats
    probability: Floats

    def only(self, which: Array) -> "Links":
        return Links(self.pairs[which], self.similarity[which], self.probability[which])


def candidates(
    model: Model,
    items: Rows,
    queries: Ints,
    targets: Ints,
    k: int,
    on_done: Callable[[int], object],
) -> Links:
    """Each query with about k targets, all as indices into `items`. No pair comes twice."""
    usable = ~blank_records(model, model.features, items[:, None])
    queries, targets = queries[usable[queries]], targets[usable[targets]]
    seen, pairs, scores = set[int](), [np.empty((0, 2), np.int64)], [np.empty((0, 3))]
    finder = finder_for(model, items[targets]) if len(targets) else None
    within = bool(np.isin(queries, targets).any())
    for start in range(0, len(queries), _QUERIES_AT_ONCE) if finder else ():
        assert finder
        own = queries[start : start + _QUERIES_AT_ONCE]
        found = finder.nearest(items[own], k + within)
        new = np.column_stack([own.repeat(found.shape[1]), targets[found.ravel()]])
        new = new[(found.ravel() >= 0) & (new[:, 0] != new[:, 1])]
        if within:
            keys = set((np.sort(new) @ [len(items), 1]).tolist()) - seen
            seen |= keys
            new = np.column_stack(np.divmod(np.array(sorted(keys), np.int64), len(items)))
        pairs.append(new)
        scores.append(pair_scores(model, items, new))
        on_done(len(own))
    every = np.vstack(scores)
    links = Links(np.vstack(pairs), every[:, SIMILARITY], every[:, PROBABILITY])
    return links.only(np.argsort(-links.similarity, kind="stable"))


def ranks(links: Links) -> Ints:
    """Each link's place among those of its left item, from 0."""
    order = np.argsort(links.pairs[:, 0], kind="stable")
    lefts, places = links.pairs[order, 0], np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(lefts, lefts)
    return places


def one_to_one(links: Links) -> Links:
    """The best first: a link is kept if neither of its items has a partner yet."""
    taken, kept = set[int](), np.zeros(len(links.pairs), bool)
    for index, pair in enumerate(links.pairs.tolist()):
        if taken.isdisjoint(pair):
            taken.update(pair)
            kept[index] = True
    return links.only(kept)


def entities(model: Model, items: Rows, threshold: float, on_done: Callable[[int], object]) -> Ints:
    """Each item's entity, numbered by first appearance.

    Links are followed from the best down, but two groups join only if members of both agree.
    """
    blank = blank_records(model, model.features, items[:, None]).tolist()
    kinds, examples = distinct(i if blank[i] else key for i, key in enumerate(item_keys(items)))
    on_done(len(items) - len(examples))
    links = candidates(model, items, examples, examples, CANDIDATES, on_done)
    links = links.only(links.probability > threshold)
    known = dict(zip(map(tuple, links.pairs.tolist()), links.probability.tolist(), strict=True))
    groups = {item: [item] for item in examples.tolist()}
    refused: set[tuple[int, ...]] = set()
    for left, right in links.pairs.tolist():
        small, large = sorted((groups[left], groups[right]), key=len)
        attempt = small[0], len(small), large[0], len(large)
        if small is large or attempt in refused:
            continue
        if _mean_probability(model, items, small, large, known) > _AGREEMENT * threshold:
            large += small
            groups |= dict.fromkeys(small, large)
        else:
            refused.add(attempt)
    return distinct(groups[item][0] for item in examples[kinds].tolist())[0]


def _mean_probability(
    model: Model, items: Rows, a: list[int], b: list[int], known: dict[tuple[int, ...], float]
) -> float:
    witnesses = (group[:: -(-len(group) // _WITNESSES)] for group in (a, b))
    pairs = [tuple(sorted(pair)) for pair in itertools.product(*witnesses)]
    if new := [pair for pair in pairs if pair not in known]:
        known.update(
            zip(new, pair_scores(model, items, np.array(new))[:, PROBABILITY], strict=True)
        )
    return sum(map(known.__getitem__, pairs)) / len(pairs)
