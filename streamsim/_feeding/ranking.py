"""Learning from a query, the item that was chosen for it, and items that were not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base.types import Floats, Item
from .._inputs.records import Rows
from .._kernels.learning.pair_loop import COSINE, SIMILARITY
from .batches import item_rows
from .choices import Choices
from .trainer import PairTrainer

MOST_SKIPPED = 1000
_NEGATIVES, _MOST_NEGATIVES = 3, 10  # Of candidates, and of items that were really skipped.


class Ranked(NamedTuple):
    pairs: Rows  # The query with the chosen item, and then with each negative.
    scores: Floats  # Theirs, before they were learned. None were if there was no negative.
    ranks: tuple[int, int] | None  # The chosen item's, learned and untrained, from 1.


def learn_ranking(trainer: PairTrainer, items: Sequence[Item], skipped: int) -> Ranked:
    """From a query, the chosen item, so many that were skipped, and else any candidates."""
    if len(items) > 2 + MOST_SKIPPED:
        raise ValueError(f"{len(items) - 2:,} skipped items are over the limit of {MOST_SKIPPED:,}")
    known = trainer.encode(items[:2]).features
    trainer.model.check_width(item_rows(trainer, list(items[2:]), known)[0].width)
    both = trainer.prepared(items[: 2 + skipped]).rows(2 + skipped)[0][:2]
    model, choices = trainer.model, trainer.choices or Choices()
    trainer.choices = choices
    query, chosen = both[:1], both[1:]
    others = item_rows(trainer, list(items[2:]))[1] if items[2:] else choices.near(query)
    others = choices.strangers(query, chosen, others.widened(model.features.width))
    choices.add(query, chosen)
    pairs = Rows.stacked([both, others])[[[0, j] for j in range(1, len(others) + 2)]]
    if not len(others):  # A match alone would teach that everything is similar.
        return Ranked(pairs, np.empty((0, 3)), None)
    scores = model.score(pairs)
    learned, plain = (int((scores[:, j] >= scores[0, j]).sum()) for j in (SIMILARITY, COSINE))
    hardest = 1 + np.argsort(-scores[1:, SIMILARITY], kind="stable")
    taken = np.append(0, hardest[: _MOST_NEGATIVES if skipped else _NEGATIVES])
    model.learn_ranking(pairs[taken])
    if trainer.challenger.model:
        trainer.challenger.grown(model).learn_ranking(pairs[taken])
    return Ranked(pairs[taken], scores[taken], (learned, plain))
