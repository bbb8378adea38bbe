"""A River pipeline on pairs of image segments, scored before each label is learned."""

import random

from river import datasets, evaluate, metrics, preprocessing

from streamsim import BothSides, FactoredGCosLA


def pairs(count):
    segments, chance = list(datasets.ImageSegments()), random.Random(0)
    for _ in range(count):
        (left, left_class), (right, right_class) = chance.sample(segments, 2)
        yield {"left": left, "right": right}, left_class == right_class


model = BothSides(preprocessing.StandardScaler()) | FactoredGCosLA()
print(evaluate.progressive_val_score(pairs(10_000), model, metrics.F1() + metrics.Accuracy()))
