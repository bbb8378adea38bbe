"""Where to draw a graph's nodes."""

from typing import Any

import numpy as np

from streamsim._base.types import Floats

_ROUNDS = 120


def positions(points: Floats, S: Any) -> Floats:
    """Places in the unit square: principal components, relaxed so that neighbours sit together.

    LLE coordinates draw each well-separated cluster as a single dot, so they won't do here. The
    forces are those of t-SNE, with S as the affinity.
    """
    n = len(points)
    centred = points - points.mean(axis=0)
    places = np.zeros((n, 2), np.float32)
    leading = np.linalg.svd(centred, full_matrices=False)[0][:, :2]
    places[:, : leading.shape[1]] = 3 * np.sqrt(n) * leading
    places += np.random.default_rng(0).normal(0, 0.05, places.shape)
    affinity = (S.toarray() / max(S.sum(), 1e-12)).astype(np.float32)
    velocity = np.zeros_like(places)
    for round_ in range(_ROUNDS if n > 2 else 0):
        gaps = [np.subtract.outer(axis, axis) for axis in places.T]
        closeness = 1 / (1 + gaps[0] ** 2 + gaps[1] ** 2)
        pull = (6 if round_ < _ROUNDS // 2 else 2) * affinity
        force = (pull - closeness / closeness.sum()) * closeness
        velocity = 0.8 * velocity - n / 8 * np.column_stack(
            [(force * gap).sum(axis=1) for gap in gaps]
        )
        places += velocity
    spread = np.ptp(places, axis=0)
    return np.array((places - places.min(axis=0)) / np.where(spread > 0, spread, 1), float)


def stand_ins(S: Any) -> Floats:
    """Points for a graph that has none: noise, smoothed until neighbours lie close."""
    points: Floats = np.random.default_rng(0).normal(size=(S.shape[0], 16))
    for _ in range(40):
        points = (points + S @ points) / (1 + S.sum(axis=1))[:, None]
    return points
