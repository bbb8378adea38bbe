"""What a snapshot says in words: what each cluster holds, and which weights have moved."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .._base.types import Array, Floats, Ints
from .._inputs.records import Rows
from .change import MOST_SAMPLED
from .nodes import Nodes
from .snapshot import Snapshot
from .traits import telling, traits_of

_MOST_DESCRIBED, _TYPICAL, _MOST_CLASSES, _MOST_MOVED = 100, 3, 5, 5
_LONGEST = 120  # Characters of a typical item.


def summaries(
    nodes: Nodes, points: Floats, clusters: Ints, classes: Array, names: Sequence[Hashable]
) -> list[dict[str, Any]]:
    """One for each cluster, largest first."""
    some = np.linspace(0, len(clusters) - 1, min(len(clusters), 2 * MOST_SAMPLED), dtype=int)
    traits, found = traits_of(nodes.rows[some], names), []
    for cluster, size in Counter(clusters.tolist()).most_common(_MOST_DESCRIBED):
        members = np.flatnonzero(clusters == cluster)
        central = np.argsort(-points[members] @ points[members].mean(axis=0), kind="stable")
        marks = telling(traits, clusters[some] == cluster)
        labelled = Counter(filter(None, classes[members].tolist()))
        mix = {n[:_LONGEST]: k / labelled.total() for n, k in labelled.most_common(_MOST_CLASSES)}
        words = [f"{share:.0%} class {name}" for name, share in mix.items() if share >= 0.25]
        shown = [trait.name for trait in marks]
        typical = [
            {
                "id": str(nodes.ids[i])[:_LONGEST],
                "item": _in_short(nodes.rows[i:][:1], names, shown),
            }
            for i in members[central[:_TYPICAL]].tolist()
        ]
        found.append(
            {"id": cluster, "size": size, "share": round(size / len(clusters), 4)}
            | {"description": ", ".join([*words, *map(str, marks)]) or "like the rest"}
            | {"classes": {name: round(share, 3) for name, share in mix.items()}}
            | {"typical": typical}
        )
    return found


def _in_short(item: Rows, names: Sequence[Hashable], first: list[str]) -> str:
    """Its text, or else a few of its numbers."""
    if text := item.texts[0]:
        return " · ".join(text.values())[:_LONGEST]
    known = np.flatnonzero(~np.isnan(row := item.values[0])).tolist()
    known.sort(key=lambda j: str(names[j]) not in first and f"feature {names[j]}" not in first)
    return ", ".join(f"{names[j]}: {row[j]:.4g}" for j in known[:4])[:_LONGEST]


def with_trends(
    now: list[dict[str, Any]], last: Snapshot | None, has_changed: bool
) -> list[dict[str, Any]]:
    """Each with its share before, and its trend. Those that went come last, with a size of 0."""
    if last is None or not has_changed:
        return [own | {"trend": None} for own in now]
    sizes, count = Counter(last.clusters.tolist()), sum(own["size"] for own in now)
    found = []
    for own in now:
        before = sizes.pop(own["id"], 0) / max(1, len(last.ids))
        mean = (before + own["share"]) / 2
        error = (mean * (1 - mean) * (1 / count + 1 / max(1, len(last.ids)))) ** 0.5
        moved = "grew" if own["share"] > before else "shrank"
        trend = "came" if not before else moved if abs(own["share"] - before) > 3 * error else None
        found.append(own | {"trend": trend, "share_before": round(before, 4)})
    gone = (own for own in last.cluster_summaries if own["id"] in sizes)
    went = {"size": 0, "share": 0.0, "trend": "went"}
    return found + [own | went | {"share_before": own["share"]} for own in gone]


def relative(weights: Mapping[str, float]) -> dict[str, float]:
    """With a mean of 1, as a cosine ignores their scale."""
    mean = sum(weights.values()) / max(1, len(weights)) or 1.0
    return {name: round(weight / mean, 3) for name, weight in weights.items()}


def moved_weights(before: Mapping[str, float], now: Mapping[str, float]) -> list[dict[str, Any]]:
    """Those that are, or were, above the mean, and have halved or doubled."""
    pairs = {name: (before[name], weight) for name, weight in now.items() if name in before}
    moved = [name for name, own in pairs.items() if max(own) > max(1, 2 * min(own))]
    moved.sort(key=lambda name: -abs(now[name] - before[name]))
    return [
        {"name": name[:_LONGEST], "before": before[name], "after": now[name]}
        for name in moved[:_MOST_MOVED]
    ]
