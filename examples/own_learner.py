"""A pair learner of your own, in a pipeline, a window and an index."""

import numpy as np
from river import compose

from streamsim import BothSides, CustomLearner, Index, RSWindow


class Diagonal(CustomLearner):
    """A weighted cosine. A feature gains weight when it agrees in similar pairs."""

    def __init__(self, rate=0.02):
        self.rate = rate

    def initial_weights(self, width):
        return np.ones(width)

    def project(self, weights, X):
        return X * weights

    def update(self, weights, x, z, is_similar, w):
        agreement = np.tanh(x * z) * (1 if is_similar else -1)
        weights *= np.exp(self.rate * w * agreement)
        weights /= weights.mean()


def make_items(count, random):
    """Only the sign of `size` decides whether two are alike."""
    names = "size", "hue", "age", "serial"
    return [dict(zip(names, row, strict=True)) for row in random.normal(size=(count, 4)).tolist()]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    pipeline = BothSides(compose.Discard("serial")) | Diagonal()
    window = RSWindow(pipeline, window_size=200, snapshot_every=500, n_clusters=2)
    right = 0
    for x, z in zip(make_items(1000, random), make_items(1000, random), strict=True):
        label = x["size"] * z["size"] > 0
        right += window.predict_one((x, z)) == label
        window.learn_one((x, z), label)
    print(f"accuracy {right / 1000:.2f}, {window.snapshot}")

    items = make_items(100, random)
    index = Index(pipeline)
    index.add(range(100), items)
    found = index.search({"size": 2.0, "hue": 0.0, "age": 1.0}, k=5)
    print("sizes found:", [round(items[name]["size"], 1) for name, _, _ in found])
