"""Tables whose answers are known: real ones, and new ones cut from those."""

from typing import NamedTuple

import numpy as np
import pandas as pd

FOLDS = 4
_KIN = {"people": "history"}  # Sets of one family whose names do not begin alike.
VARIANTS = "part", "small", "few", "none", "reshaped", "fewer columns", "joined", "unnamed"


class Known(NamedTuple):
    frames: list  # One, or two that are to be linked.
    truth: pd.Series  # The entity of each row, by the frames' index.
    one_to_one: bool


def family_of(name):
    return _KIN.get(first := name.partition("-")[0], first)


def folds_of(names):
    """The fold of each set. The families are dealt out in the order of their names."""
    families = sorted(set(map(family_of, names)))
    return {name: families.index(family_of(name)) % FOLDS for name in names}


def real(folder):
    def read(part):
        files = folder.glob(f"{part}.csv*")
        return [
            pd.read_csv(file, dtype=str, keep_default_na=False, index_col="id") for file in files
        ]

    frames = read("table") + read("left") + read("right")
    return Known(frames, read("truth")[0].entity, len(frames) == 2)


def variant(known, way, seed):
    """A smaller table, which differs from this one in one of the ways of `VARIANTS`."""
    random, (frames, truth, one_to_one) = np.random.default_rng(seed), known
    entities = truth.unique()

    def in_share(share):
        return truth.index[truth.isin(entities[random.random(len(entities)) < share])]

    size = {"small": random.uniform(30, 300), "part": 3000, "few": 3000}.get(way, 1200)
    kept = in_share(min(0.7, size / len(truth)))
    if way in ("few", "none"):
        shuffled = truth.sample(frac=1, random_state=seed)
        repeated = in_share(random.uniform(0.03, 0.3) * (way == "few"))
        kept = kept.intersection(shuffled.index[~shuffled.duplicated()].union(repeated))
    frames = [frame[frame.index.isin(kept)] for frame in frames]
    if way == "reshaped" and len(frames) == 2:
        frames = [pd.concat(frames).fillna("")]
    elif way == "reshaped":
        halves = frames[0].iloc[::2], frames[0].iloc[1::2]
        frames, one_to_one = [own[~truth[own.index].duplicated()] for own in halves], True
    elif way == "fewer columns":
        fullest = frames[0].map(len).sum().idxmax()
        gone = [name for name in frames[0] if name != fullest and random.random() < 0.35]
        frames = [own.drop(columns=gone, errors="ignore") for own in frames]
    elif way == "joined":
        frames = [
            own.agg(" ".join, axis=1).str.strip().str[:400].to_frame("text") for own in frames
        ]
    elif way == "unnamed":
        frames = [
            own.rename(columns={n: f"x{j}x" for j, n in enumerate(frames[0])}) for own in frames
        ]
    return Known(frames, truth, len(frames) == 2 and one_to_one and random.random() < 0.7)
