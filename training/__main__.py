"""Train the networks, from a seed, the tables in DATA/tables, and tables that are made up."""

import argparse
import multiprocessing
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from streamsim._base import archive
from streamsim._tables.scoring.network import WEIGHTS, Ensemble, Networks

from .calibration import calibrated, predictions, slope_of
from .descent import Pool, trained
from .examples import first_examples, lesson_of, second_examples
from .known import VARIANTS, folds_of, real, variant
from .made_up import made_up

MEMBERS = 3  # Of an ensemble.
TOO_LARGE = {"history-50k"}
# For each origin of a table: how many of its pairs are drawn, and how much it counts.
DRAWN = {"whole": (8000, 5.0), "variant": (2000, 1.0), "made up": (1000, 0.6), "tiny": (50, 1.2)}
_TINY_SEEDS = 10**6  # The first.
lessons = []  # Each with its set and its origin. The processes that train share them.


def real_lessons(folder):
    known = real(folder)
    variants = [variant(known, way, seed) for seed, way in enumerate(VARIANTS)]
    origins = ["whole", *["variant"] * len(variants)]
    return [
        (folder.name, *own) for own in zip(origins, map(lesson_of, [known, *variants]), strict=True)
    ]


def made_up_lessons(seed):
    tables = {"made up": made_up(seed), "tiny": made_up(_TINY_SEEDS + seed, is_tiny=True)}
    return [(None, origin, lesson_of(own)) for origin, own in tables.items()]


def networks_without(names, steps):
    """Trained on every lesson but those of the named sets."""
    random = np.random.default_rng(0)

    def examples(draw, *more):
        for name, origin, lesson in lessons:
            if lesson and name not in names:
                count, weight = DRAWN[origin]
                own = draw(lesson, count, random, *more)
                yield own._replace(weights=own.weights * weight)

    def ensemble(pool):
        return Ensemble([trained(pool, steps, random) for _ in range(MEMBERS)])

    first = ensemble(Pool(examples(first_examples)))
    return Networks(first, ensemble(Pool(examples(second_examples, first))))


def on_all_cores(work, tasks):
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(work, tasks, chunksize=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/benchmarks.md describes")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="for those that see all")
    parser.add_argument("--folds", type=Path, required=True, help="for those that leave some out")
    parser.add_argument("--made-up", type=int, default=1600, help="how many tables to make up")
    parser.add_argument("--steps", type=int, default=6000, help="for each network")
    given = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    threadpool_limits(1)
    folders = [
        own for own in sorted((given.data / "tables").iterdir()) if own.name not in TOO_LARGE
    ]
    fold_of = folds_of([own.name for own in folders])
    folds = [{name for name in fold_of if fold_of[name] == n} for n in sorted({*fold_of.values()})]
    if len(folds) < 2:
        parser.error("calibration needs tables of at least two families")
    for work, tasks in (real_lessons, folders), (made_up_lessons, range(given.made_up)):
        lessons.extend(lesson for found in on_all_cores(work, tasks) for lesson in found)
    left_out = [*folds, set()]
    found = on_all_cores(partial(networks_without, steps=given.steps), left_out)
    unseen = {
        name: predictions(lesson, found[fold_of[name]])
        for name, origin, lesson in lessons
        if origin == "whole"
    }
    paths = [*(given.folds / f"{n}.npz" for n in range(len(folds))), given.weights]
    for path, names, networks in zip(paths, left_out, found, strict=True):
        slope = slope_of(own for name, own in unseen.items() if name not in names)
        print(f"{path}: the log-odds are multiplied by {slope:.2f}")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(archive.packed(calibrated(networks, slope)))


if __name__ == "__main__":
    main()
