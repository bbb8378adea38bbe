"""`streamsim neighbors`."""

import difflib
from pathlib import Path
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._views.snapshot_formats import find_snapshot


def neighbors(state: Path, name: str, number: int | None) -> dict[str, Any]:
    """An item's cluster and its nearest items, with any that are identical to it first."""
    snapshot = find_snapshot(state, number)
    ids = snapshot.ids.tolist()
    if name not in ids:
        close = difflib.get_close_matches(name, ids[:5000], 3) or ids[:3]
        raise InputError(
            f"snapshot {snapshot.number} has no item {name!r}; "
            f"it has {', '.join(map(repr, close)) or 'none'}"
        )
    node = ids.index(name)
    twins = np.flatnonzero(snapshot.stands_for == snapshot.stands_for[node]).tolist()
    nearest = zip(
        snapshot.neighbors[node].tolist(),
        snapshot.neighbor_similarities[node].tolist(),
        strict=True,
    )
    return {
        "id": name,
        "snapshot": snapshot.number,
        "cluster": int(snapshot.clusters[node]),
        "neighbors": [
            {
                "id": ids[other],
                "similarity": round(similarity, 6),
                "weight": float(snapshot.similarity[snapshot.stands_for[node], other]),
                "cluster": int(snapshot.clusters[other]),
            }
            for other, similarity in [*((twin, 1.0) for twin in twins if twin != node), *nearest]
        ],
    }
