"""Why a pair scores as it does. A word's or a feature's effect is measured by leaving it out."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._base.checks import brief
from .._base.types import Item
from .._feeding.admission import blank_records
from .._feeding.batches import guarded_scores
from .._feeding.trainer import PairTrainer
from .._inputs.mixed_items import folded
from .._inputs.records import Rows, Text
from .._kernels.learning.pair_loop import COSINE, PROBABILITY, SIMILARITY

_MOST_TRIED, _MOST_SHOWN = 400, 10
_WHERE = {(True, True): "both", (True, False): "left only", (False, True): "right only"}


def explained(trainer: PairTrainer, items: Sequence[Item]) -> str:
    model, encoded = trainer.model, trainer.encode(items)
    pair = encoded.rows(2)
    scores = guarded_scores(model, encoded.features, pair)[0]
    lines = [
        f"similarity {scores[SIMILARITY]:.3f} (untrained {scores[COSINE]:.3f}), "
        f"probability {scores[PROBABILITY]:.3f}"
    ]
    if shares := model.shares():
        views = zip(shares.items(), model.similarities_by_view(pair)[0], strict=True)
        lines += ["", "share  similarity  view"]
        lines += [f"{share:5.0%}  {s:10.3f}  {name}" for (name, share), s in views]
    parts = [*_without_words(pair), *_without_features(pair, encoded.features.names)]
    if parts and not blank_records(model, encoded.features, pair)[0]:
        effects = (
            scores[SIMILARITY] - model.score(Rows.stacked([p for _, p in parts]))[:, SIMILARITY]
        )
        lines += ["", "effect  of"]
        for i in np.argsort(-abs(effects.round(9)), kind="stable")[:_MOST_SHOWN]:
            lines.append(f"{effects[i]:+6.3f}  {parts[i][0]}")
    return "\n".join(lines)


def _key(word: str) -> str:
    return "".join(c for c in folded(word) if c.isalnum() or not c.isascii())


def _without_words(pair: Rows) -> Iterator[tuple[str, Rows]]:
    texts: list[Text] = pair.texts[0].tolist()
    words = [
        {_key(w): w for field in (text or {}).values() for w in field.split()} for text in texts
    ]
    for key, word in list((words[1] | words[0]).items())[:_MOST_TRIED]:
        if key:
            rest = Rows.numeric(pair.values)
            for side, text in enumerate(texts):
                fields = (text or {}).items()
                # A dash keeps the other words in their places.
                kept = {
                    n: " ".join("-" if _key(w) == key else w for w in f.split()) for n, f in fields
                }
                rest.texts[0, side] = kept or None
            yield f"{brief(word)} ({_WHERE[key in words[0], key in words[1]]})", rest


def _without_features(pair: Rows, names: Sequence[object]) -> Iterator[tuple[str, Rows]]:
    for j in np.flatnonzero(~np.isnan(pair.values[0]).all(axis=0))[:_MOST_TRIED]:
        rest = Rows(pair.values.copy(), pair.texts)
        rest.values[:, :, j] = np.nan
        left, right = (f"{value:g}".replace("nan", "missing") for value in pair.values[0, :, j])
        yield f"{names[j]} ({left} and {right})", rest
