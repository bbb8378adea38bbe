"""The learned map, as arrays that NumPy alone can apply."""

from typing import Any

import numpy as np

from .._base.errors import SettingsError
from .._base.types import Floats
from .._models.affine_map import AffineMap
from .._models.matrix import MOST_FEATURES
from .._window.window import Window


def exported(window: Window, dims: int | None, factors: bool) -> dict[str, Any]:
    model = window.model
    if not model.seen:
        raise SettingsError("nothing has been learned yet, so there is no map to export")
    arrays = {"features": np.array(list(map(str, model.features.names)))}
    arrays |= {"model_sha256": np.array(model.fingerprint())} | model.calibration()
    embedding = model.embedding()
    assert isinstance(embedding, AffineMap)
    arrays["fill"] = embedding.centre
    if factors or model.features.width > MOST_FEATURES:
        if not isinstance(embedding.factor, tuple) or dims:
            raise SettingsError(
                "only a model with a rank has factors, and they cannot be cut with --dims; past "
                f"{MOST_FEATURES:,} features they are the only export"
            )
        constant = np.array([embedding.constant] if embedding.constant else [])
        arrays |= zip("UV", embedding.factor, strict=True)
        return arrays | {"gain": embedding.gain, "constant": constant}
    weight, bias = embedding.weight_and_bias()
    if dims:
        directions = _leading_directions(window, embedding.spread(), dims)
        weight, bias = directions @ weight, directions @ bias
    return arrays | {"weight": weight, "bias": bias}


def _leading_directions(window: Window, spread: Floats, dims: int) -> Floats:
    """Orthonormal rows, by how much of the embedded items lies along each.

    The window shows where items lie. The map's own spread stands in for more, in case it holds few.
    """
    if dims > len(spread):
        raise SettingsError(f"--dims {dims} is more than the {len(spread)} that the model has")
    records, inside = window.recent.live(window.model.features)
    points = window.model.embedding().embed(records.rows[inside])
    scatter = points.T @ points + len(spread) * spread / np.trace(spread)
    directions: Floats = np.linalg.eigh(scatter)[1].T[::-1][:dims]
    return directions
