"""Prequential metrics in constant memory. They depend on the records, never on their batching."""

import abc
import math
from typing import Any

import numpy as np

from .._base.archive import restored
from .._base.types import Array, Floats, State
from .._kernels.learning.pair_loop import COSINE, PROBABILITY, SIMILARITY
from .ranking import area_under_roc, exact_area

STRETCH = 250  # Records behind each recent figure.
_RECENT = 40
_CURVE = 256
_BINS = 4096
_REACH = 12.0  # Bins are even in atanh(s) up to this, so scores that crowd near 1 stay apart.
_THRESHOLDS = 100


def figure(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _counts(labels: Array, bins: Array, size: int) -> Array:
    return np.bincount(labels * size + bins, minlength=2 * size).reshape(2, size)


def _bin(similarity: Floats) -> Array:
    position = np.arctanh(np.clip(similarity, -1 + 1e-10, 1 - 1e-10)) / _REACH
    bins: Array = ((position + 1) * (_BINS / 2)).astype(np.int64)
    return bins


class Metrics(abc.ABC):
    """Totals, the figures of the last few stretches, and a curve that thins as it grows."""

    columns: tuple[str, ...]  # The figures of one stretch. The first two are compared.

    def __init__(self, width: int, totals: dict[str, Array]) -> None:
        self._totals = totals | {"switches": np.zeros(1, np.int64)}
        self._open = np.empty((0, 1 + width))  # Each label and its scores, in this stretch.
        self._last_label = -1.0
        self.stretches = 0
        self.recent = np.empty((0, len(self.columns)))
        self._curve = np.empty((0, 2, len(self.columns)))  # Sums and counts: a figure may lack.
        self._stride = 1

    @property
    def count(self) -> int:
        """The labels on its curve."""
        return self.stretches * STRETCH + len(self._open)

    def add(self, labels: Array, scores: Floats) -> list[tuple[int, Floats]]:
        """Return, for each stretch that ended, the records so far and the `recent` figures."""
        self._totals["switches"] += np.count_nonzero(np.diff(labels, prepend=self._last_label))
        self._last_label = float(labels[-1])
        rows = np.vstack([self._open, np.column_stack([labels, scores])])
        count, ended = len(rows) - len(rows) % STRETCH, []
        if count:
            self._tally(self._totals, rows[:count])
            for figures in self._figures(rows[:count].reshape(-1, STRETCH, rows.shape[1])):
                self._close(figures)
                ended.append((self.stretches * STRETCH, self.recent))
        self._open = rows[count:]
        return ended

    def _close(self, figures: Floats) -> None:
        self.recent = np.vstack([self.recent[1 - _RECENT :], figures])
        if self.stretches % self._stride == 0:
            if len(self._curve) == _CURVE:
                self._curve, self._stride = self._curve[::2] + self._curve[1::2], 2 * self._stride
            self._curve = np.vstack([self._curve, np.zeros((1, 2, len(figures)))])
        known = ~np.isnan(figures)
        self._curve[-1] += np.where(known, figures, 0), known
        self.stretches += 1

    def absorb(self, other: "Metrics") -> None:
        """Add another's totals to these. The curve is that of the longest stream."""
        totals = {name: self._totals[name] + total for name, total in other.totals().items()}
        if other.stretches > self.stretches:
            self.restore(other.state() | {"open": self._open})
        self._totals = totals

    def totals(self) -> dict[str, Array]:
        totals = {name: total.copy() for name, total in self._totals.items()}
        self._tally(totals, self._open)
        return totals

    def curve(self) -> tuple[Array, Floats]:
        """Record counts, and the mean figures over the span that ends at each."""
        with np.errstate(invalid="ignore"):
            figures = self._curve[:, 0] / self._curve[:, 1]
        ends = STRETCH * np.minimum(self._stride * np.arange(1, len(figures) + 1), self.stretches)
        if self.stretches < 4 and len(self._open) >= 20:
            ends = np.append(ends, self.count)
            figures = np.vstack([figures, self._figures(self._open[None])])
        return ends, figures

    def latest(self, stretches: int = 4) -> dict[str, float | None]:
        """The mean figures of the last few stretches."""
        figures = self.recent[-stretches:].T
        known = (column[~np.isnan(column)] for column in figures)
        return {
            n: float(k.mean()) if len(k) else None for n, k in zip(self.columns, known, strict=True)
        }

    def switches(self) -> int:
        """How often a label differed from the one before."""
        return max(0, int(self._totals["switches"][0]) - 1)

    @abc.abstractmethod
    def _tally(self, totals: dict[str, Array], rows: Floats) -> None: ...

    @abc.abstractmethod
    def _figures(self, stretches: Floats) -> Floats:
        """A row of figures for each stretch of rows."""

    @abc.abstractmethod
    def class_counts(self) -> Array: ...

    @abc.abstractmethod
    def summary(self) -> dict[str, Any]: ...

    def state(self) -> State:
        return {name.lstrip("_"): value for name, value in vars(self).items()}

    def restore(self, state: State) -> None:
        for name in vars(self):
            setattr(self, name, state[name.lstrip("_")])
        self._curve = restored(self._curve, like=np.empty((len(self._curve), 2, len(self.columns))))


class PairMetrics(Metrics):
    columns = ("roc_auc", "cosine_roc_auc", "accuracy", "log_loss", "positive_rate")

    def __init__(self) -> None:
        sizes = {"similarity": _BINS, "cosine": _BINS, "probability": _THRESHOLDS}
        super().__init__(3, {name: np.zeros((2, size), np.int64) for name, size in sizes.items()})

    def _tally(self, totals: dict[str, Array], rows: Floats) -> None:
        labels, scores = rows[:, 0].astype(np.int64), rows[:, 1:]
        totals["similarity"] += _counts(labels, _bin(scores[:, SIMILARITY]), _BINS)
        totals["cosine"] += _counts(labels, _bin(scores[:, COSINE]), _BINS)
        # Bin j holds probabilities above j/100, up to and including (j + 1)/100.
        bins = np.maximum(np.ceil(scores[:, PROBABILITY] * _THRESHOLDS).astype(np.int64) - 1, 0)
        totals["probability"] += _counts(labels, bins, _THRESHOLDS)

    def _figures(self, stretches: Floats) -> Floats:
        labels, scores = stretches[..., 0] > 0, stretches[..., 1:]
        q = scores[..., PROBABILITY]
        figures = [
            exact_area(labels, scores[..., SIMILARITY]),
            exact_area(labels, scores[..., COSINE]),
            ((q > 0.5) == labels).mean(axis=1),
            -np.log(np.maximum(np.where(labels, q, 1 - q), 1e-15)).mean(axis=1),
            labels.mean(axis=1),
        ]
        return np.column_stack(figures)

    def class_counts(self) -> Array:
        counts: Array = self.totals()["probability"].sum(axis=1)
        return counts

    def summary(self) -> dict[str, Any]:
        totals = self.totals()
        negatives, positives = totals["probability"]
        right = negatives[: _THRESHOLDS // 2].sum() + positives[_THRESHOLDS // 2 :].sum()
        count = negatives.sum() + positives.sum()
        return {
            "accuracy": float(right / count) if count else None,
            "roc_auc": figure(area_under_roc(totals["similarity"])),
            "cosine_roc_auc": figure(area_under_roc(totals["cosine"])),
        }

    def by_threshold(self) -> list[dict[str, float | None]]:
        """Precision and recall, were pairs called similar above each probability."""
        counts = self.totals()["probability"]
        table = []
        for percent in range(10, 100, 10):
            wrong, right = counts[:, percent:].sum(axis=1).tolist()
            precision = right / (right + wrong) if right + wrong else None
            recall = right / int(counts[1].sum()) if counts[1].any() else None
            table.append({"threshold": percent / 100, "precision": precision, "recall": recall})
        return table

    def best_threshold(self) -> float:
        """The probability around which F1 was best. Of equally good ones, the nearest to a half."""
        wrong, right = self.totals()["probability"][:, ::-1].cumsum(axis=1)[:, ::-1]
        f1 = np.convolve(right / np.maximum(1, wrong + right + right[0]), np.ones(9), "same")
        best = np.flatnonzero(f1 >= f1.max() - 1e-9)
        return float(best[abs(best - _THRESHOLDS // 2).argmin()] / _THRESHOLDS)

    def histogram(self, bins: int) -> Array:
        """2 × bins counts of dissimilar and similar pairs, by similarity from -1 to 1."""
        centres = np.tanh(((np.arange(_BINS) + 0.5) / (_BINS / 2) - 1) * _REACH)
        counts = self.totals()["similarity"]
        return np.array([np.histogram(centres, bins, (-1, 1), weights=c)[0] for c in counts])


class ItemMetrics(Metrics):
    """Metrics of labelled items: the classes predicted as learned, and by plain cosine."""

    columns = ("accuracy", "cosine_accuracy")

    def __init__(self) -> None:
        super().__init__(2, {"right": np.zeros(2, np.int64), "classes": np.zeros(0, np.int64)})

    def _tally(self, totals: dict[str, Array], rows: Floats) -> None:
        totals["right"] += (rows[:, 1:] == rows[:, :1]).sum(axis=0)
        counts = np.bincount(rows[:, 0].astype(np.int64), minlength=len(totals["classes"]))
        counts[: len(totals["classes"])] += totals["classes"]
        totals["classes"] = counts

    def _figures(self, stretches: Floats) -> Floats:
        shares: Floats = (stretches[..., 1:] == stretches[..., :1]).mean(axis=1)
        return shares

    def class_counts(self) -> Array:
        return self.totals()["classes"]

    def summary(self) -> dict[str, Any]:
        totals = self.totals()
        count = totals["classes"].sum()
        learned, plain = (totals["right"] / count).tolist() if count else (None, None)
        return {
            "accuracy": learned,
            "cosine_accuracy": plain,
            "roc_auc": None,
            "cosine_roc_auc": None,
        }
