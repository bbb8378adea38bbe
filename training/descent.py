"""Fitting a network to examples, by AdamW with dropout on its inputs."""

import itertools

import numpy as np
from scipy.special import expit

from streamsim._tables.columns.comparison import LEVELS
from streamsim._tables.columns.kinds import KINDS
from streamsim._tables.scoring.network import Network

WIDTHS = 32, 16, 64, 32
BATCH, RATE, DECAY, DROPOUT = 512, 4e-3, 0.05, 0.15
_KINDS = [*KINDS, "vector"]


class Pool:
    """The examples of many tables, from which batches are drawn. All inputs are standardised."""

    def __init__(self, tables):
        tables = [own for own in tables if len(own.weights)]
        known, levels, places, figures, start = Network(_KINDS, []), [], [], [], 0
        for own in tables:
            kinds = np.eye(len(_KINDS), dtype="f")[known.rows_of(own.profile.outline.kinds)]
            levels.append(np.hstack([kinds.repeat(LEVELS, 0), np.vstack(own.profile.levels)]))
            places.append((start + LEVELS * np.arange(len(kinds)) + own.compared.levels.T).ravel())
            figures.append(own.compared.figures.swapaxes(0, 1).reshape(len(places[-1]), -1))
            start += len(levels[-1])
        self.levels, self.places, self.figures = map(np.concatenate, (levels, places, figures))
        self.fields = np.hstack(
            [np.full(len(own.weights), len(own.compared.levels)) for own in tables]
        )
        self.starts = self.fields.cumsum() - self.fields
        self.features = np.vstack([own.features for own in tables])
        self.answers = np.hstack([own.are_matches for own in tables])
        weights = np.hstack([own.weights for own in tables])
        self.totals = np.sqrt(weights).cumsum()  # Half of a weight is in how often it is drawn.
        self.weights = (np.sqrt(weights) * self.totals[-1] / weights.sum()).astype("f")
        some = self.levels[self.places[::20], len(_KINDS) :]
        self.level_scale = (
            np.pad(some.mean(0), (len(_KINDS), 0)),
            np.pad(some.std(0) + 0.02, (len(_KINDS), 0), constant_values=0.7),
        )
        self.feature_scale = self.features[::5].mean(0), self.features[::5].std(0) + 0.02
        for values, (mean, spread) in (
            (self.levels, self.level_scale),
            (self.features, self.feature_scale),
        ):
            values -= mean
            values /= spread

    def batch(self, random):
        """Its pairs have the most fields first, and its cells are every first field, and so on."""
        pairs = self.totals.searchsorted(np.sort(random.random(BATCH)) * self.totals[-1])
        pairs = pairs[np.argsort(-self.fields[pairs], kind="stable")]
        counts = (self.fields[pairs] > np.arange(self.fields[pairs[0]])[:, None]).sum(axis=1)
        cells = np.hstack([self.starts[pairs[:count]] + j for j, count in enumerate(counts)])
        figures = self.figures.take(cells, 0) * np.float32(_FIGURE_GAIN / 255)
        inputs = np.hstack([self.levels.take(self.places[cells], 0), figures])
        spans = [slice(*own) for own in itertools.pairwise([0, *counts.cumsum()])]
        return inputs, spans, self.features[pairs], self.answers[pairs], self.weights[pairs]


_FIGURE_GAIN = 3


def gradients(layers, cells, spans, features, answers, weights):
    """Those of the weighted log loss, for each layer."""
    first, second, *rest = layers
    inner = np.maximum(cells @ first, 0)
    each = np.maximum(inner @ second[:-1] + second[-1], 0)
    total, most = each[spans[0]].copy(), each[spans[0]].copy()
    for span in spans[1:]:
        count = span.stop - span.start
        total[:count] += each[span]
        np.maximum(most[:count], each[span], out=most[:count])
    inputs = [np.hstack([np.log1p(total), most, features])]
    for layer in rest[:-1]:
        inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
    error = (expit(inputs[-1] @ rest[-1][:-1] + rest[-1][-1]) - answers[:, None]) * weights[:, None]
    found = []
    for layer, own in zip(rest[::-1], inputs[::-1], strict=True):
        found.insert(0, np.vstack([own.T @ error, error.sum(axis=0)]))
        error = error @ layer[:-1].T
        error *= own is inputs[0] or own > 0
    width = each.shape[1]
    by_total, by_most, error = (
        error[:, :width] / (1 + total),
        error[:, width : 2 * width],
        np.empty_like(each),
    )
    for span in spans:
        count = span.stop - span.start
        error[span] = by_total[:count] + by_most[:count] * (each[span] == most[:count])
    error *= each > 0
    found.insert(0, np.vstack([inner.T @ error, error.sum(axis=0)]))
    return [cells.T @ (error @ second[:-1].T * (inner > 0)), *found]


def trained(pool, steps, random):
    cell_width, feature_width = pool.levels.shape[1] + pool.figures.shape[1], pool.features.shape[1]
    inputs = (
        cell_width,
        WIDTHS[0] + 1,
        2 * WIDTHS[1] + feature_width + 1,
        WIDTHS[2] + 1,
        WIDTHS[3] + 1,
    )
    layers = [
        random.standard_normal(shape, "f") * np.float32(shape[0] ** -0.5)
        for shape in zip(inputs, (*WIDTHS, 1), strict=True)
    ]
    means, squares = ([np.zeros_like(own) for own in layers] for _ in range(2))
    masks = [
        (random.random((40_000, width)) > DROPOUT) / np.float32(1 - DROPOUT)
        for width in (cell_width, feature_width)
    ]
    masks[0][:, pool.levels.shape[1] :] = masks[0][:, : len(_KINDS)] = 1
    for step in range(1, steps + 1):
        cells, spans, features, answers, weights = pool.batch(random)
        for values, mask in zip((cells, features), masks, strict=True):
            values *= mask[random.integers(len(mask) - len(values)) :][: len(values)]
        rate = np.float32(RATE * min(1, step / 200) * (1.01 - step / steps))
        found = gradients(layers, cells, spans, features, answers, weights)
        for layer, own, mean, square in zip(layers, found, means, squares, strict=True):
            own += 1e-12  # Or a dead unit's means would sink to denormal numbers, which are slow.
            mean += 0.1 * (own - mean)
            square += 0.01 * (own**2 - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-5) + DECAY * layer)
    return Network(_KINDS, _for_raw_inputs(layers, pool))


def _for_raw_inputs(layers, pool):
    """The same network, taking inputs that are not standardised."""
    first, _, third, *_ = layers
    (mean, spread), kinds = pool.level_scale, len(_KINDS)
    first[: len(mean)] /= spread[:, None]
    first[:kinds] -= mean @ first[: len(mean)]
    first[len(mean) :] *= _FIGURE_GAIN
    mean, spread = pool.feature_scale
    third[-1 - len(mean) : -1] /= spread[:, None]
    third[-1] -= mean @ third[-1 - len(mean) : -1]
    return layers
