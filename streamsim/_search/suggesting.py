"""The pairs most worth labelling."""

import itertools

import numpy as np

from .._base.types import Ints
from .linking import Links, ranks


def suggested(links: Links, count: int, is_trained: bool, random: np.random.Generator) -> Ints:
    """Pairs in random order, since a learner does badly on labels that come sorted.

    A trained model is asked about the pairs just either side of even odds, in turn, and now and
    then about any other. Without one, they are items' best candidates and second best, at any
    similarity. An item comes twice only if there are too few others.
    """
    places, shuffled = ranks(links), random.permutation(len(links.pairs))
    best = shuffled[places[shuffled] == 0]
    others = shuffled[np.argsort(places[shuffled], kind="stable")]
    queues = [best, others[len(best) :], best[::-1]]
    if is_trained:
        above = int((links.probability > 0.5).sum())
        likely, unlikely = np.arange(above)[::-1], np.arange(above, len(shuffled))
        queues = [likely, unlikely] * 3 + [best]
    chosen: dict[int, None] = {}
    used: set[int] = set()
    turns = [
        (i for i in queue.tolist() if used.isdisjoint(links.pairs[i].tolist())) for queue in queues
    ]
    for index in itertools.chain.from_iterable(itertools.zip_longest(*turns)):
        if (
            index is not None
            and len(chosen) < count
            and used.isdisjoint(links.pairs[index].tolist())
        ):
            chosen[index] = None
            used.update(links.pairs[index].tolist())
        if len(chosen) == count:
            break
    doubtful = np.argsort(abs(links.probability - 0.5), kind="stable")[: 2 * count].tolist()
    picked = np.array([*(chosen | dict.fromkeys(doubtful))][:count], np.int64)
    return links.only(random.permutation(picked)).pairs
