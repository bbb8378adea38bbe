"""Signs that a stream has gone wrong, read from its metrics."""

import math
from statistics import fmean, median, stdev

from .._base.types import Floats
from .._inputs.label_order import look_sorted
from .._metrics.prequential import STRETCH, Metrics

KINDS = ("log_loss", "positive_rate", "accuracy", "behind_cosine", "shape", "rejections")
_LEAST_HISTORY = 4  # Stretches.
_COMPARED = 8


def _jump(values: list[float], least: float, noise: float = 0.0) -> tuple[float, float] | None:
    """The usual value and the last, if the last is far outside the usual spread."""
    *history, last = values
    usual = median(history)
    if abs(last - usual) <= least:
        return None
    spread = 1.48 * median(abs(value - usual) for value in history)
    return (usual, last) if abs(last - usual) > 5 * max(spread, noise) else None


def ringing(columns: tuple[str, ...], recent: Floats) -> dict[str, str]:
    """The alarms that the last stretches set off, with a message for each."""
    alarms: dict[str, str] = {}
    figures = dict(zip(columns, recent.T.tolist(), strict=True))
    if "positive_rate" in figures and len(recent) > _LEAST_HISTORY:
        rate = fmean(figures["positive_rate"])
        if jump := _jump(figures["positive_rate"], 0.1, math.sqrt(rate * (1 - rate) / STRETCH)):
            alarms["positive_rate"] = (
                "the share of pairs labelled similar went from {:.0%} to {:.0%}".format(*jump)
            )
        if (jump := _jump(figures["log_loss"], 0.2)) and jump[1] > jump[0]:
            alarms["log_loss"] = "the log-loss rose from {:.2f} to {:.2f}".format(*jump)
    elif len(recent) > _LEAST_HISTORY:  # Labelled items.
        jump = _jump(figures["accuracy"], 0.15, 0.5 / math.sqrt(STRETCH))
        if jump and jump[1] < jump[0]:
            alarms["accuracy"] = "the accuracy fell from {:.0%} to {:.0%}".format(*jump)
    gaps = [gap for gap in (recent[-_COMPARED:, 1] - recent[-_COMPARED:, 0]).tolist() if gap == gap]
    gap = fmean(gaps) if len(gaps) >= _LEAST_HISTORY else 0
    if gap > 0.02 and gap > 4 * stdev(gaps) / math.sqrt(len(gaps)):
        alarms["behind_cosine"] = (
            f"the learned similarity has fallen {gap:.2f} behind plain cosine in {columns[0]}"
        )
    return alarms


def about_the_whole(metrics: Metrics) -> list[str]:
    """Warnings about everything learned so far."""
    counts = metrics.class_counts()
    total, classes = int(counts.sum()), int((counts > 0).sum())
    if total < 10:
        return []
    if classes == 1:
        return [
            "every record has the same label, so nothing tells similar from dissimilar; to learn "
            'from matches alone, write each as {"query": …, "clicked": …}'
        ]
    warnings = []
    if look_sorted(counts, metrics.switches()):
        warnings.append(
            "the records came sorted by label (class), which skews what is learned and flatters "
            "the figures; replay them from files in one run, which interleaves the labels"
        )
    learned, plain = map(metrics.summary().get, metrics.columns[:2])
    if total >= STRETCH and learned is not None and plain is not None and learned < plain - 0.005:
        warnings.append(
            f"the learned similarity is worse than plain cosine ({metrics.columns[0]} "
            f"{learned:.3f} against {plain:.3f}); the labels may be noisy or lopsided"
        )
    return warnings
