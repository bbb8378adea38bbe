"""The networks that score pairs. They were trained on many tables, by `make train`."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..._base import archive
from ..._base.cores import on_all_cores, slices
from ..._base.types import Array
from ..columns.comparer import Compared
from .profile import Profile

WEIGHTS = Path(__file__).with_name("weights.npz")
_CELLS_AT_ONCE = 8192  # Pairs times fields. So few stay in the processor's cache.


@dataclass
class Network:
    """Two layers read each field alike. Their sum and maximum over the fields, and the features of
    the whole pair, go through two more. So a table may have any fields, in any order.
    """

    kinds: list[str]
    # The first layer has a row for each of those kinds, then for each feature of a level, and then
    # for each figure of a comparison. Each later layer's last row is its bias.
    layers: list[Array]

    def rows_of(self, kinds: list[str]) -> list[int]:
        """A kind that it was not trained on counts as text."""
        return [self.kinds.index(own if own in self.kinds else "text") for own in kinds]

    def __call__(
        self, profile: Profile, compared: Compared, features: Array
    ) -> tuple[Array, Array]:
        """The log-odds of some pairs, and the last hidden layer."""
        first, second, third, fourth, last = self.layers
        fields, count, figures = compared.figures.shape
        by_level = profile.levels @ first[len(self.kinds) : -figures]
        by_level += first[self.rows_of(profile.outline.kinds), None]
        starts, by_figure = by_level.shape[1] * np.arange(fields)[:, None], first[-figures:] / 255
        by_level = by_level.reshape(-1, first.shape[1])
        hidden = np.empty((count, fourth.shape[1]), np.float32)

        def fill(span: slice) -> None:
            each = by_level.take((starts + compared.levels[:, span]).ravel(), axis=0)
            each += compared.figures[:, span].astype("f").reshape(-1, figures) @ by_figure
            each = _layer(np.maximum(each, 0, out=each), second)
            each = each.reshape(fields, -1, second.shape[1])
            pooled = np.hstack([np.log1p(each.sum(axis=0)), each.max(axis=0), features[span]])
            hidden[span] = _layer(_layer(pooled, third), fourth)

        on_all_cores(fill, slices(count, 1 + _CELLS_AT_ONCE // fields))
        return hidden @ last[:-1, 0] + last[-1], hidden


def _layer(inputs: Array, weights: Array) -> Array:
    outputs: Array = inputs @ weights[:-1]
    outputs += weights[-1]
    np.maximum(outputs, 0, out=outputs)
    return outputs


@dataclass
class Ensemble:
    """Networks that were trained alike, from other seeds. Their mean is steadier than any one."""

    members: list[Network]

    def __call__(
        self, profile: Profile, compared: Compared, features: Array
    ) -> tuple[Array, Array]:
        """The mean log-odds, and all the last hidden layers."""
        log_odds, hidden = zip(
            *(own(profile, compared, features) for own in self.members), strict=True
        )
        return np.mean(log_odds, axis=0), np.hstack(hidden)


@dataclass
class Networks:
    alone: Ensemble  # It sees a pair by itself.
    in_context: Ensemble  # It also sees how the first has scored the pairs around it.
    slope: float = 1.0  # What a nat of evidence is worth in the second's log-odds, once calibrated.


@functools.cache
def networks_in(path: Path) -> Networks:
    return archive.unpacked(path.read_bytes(), Networks, path)


def shipped() -> Networks:
    return networks_in(WEIGHTS)
