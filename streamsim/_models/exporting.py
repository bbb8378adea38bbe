"""The learned map, as arrays that NumPy alone can apply."""

from typing import Any

import numpy as np

from .._base.errors import SettingsError
from .._base.types import Floats
from .._inputs.records import Rows
from .composite import NO_VECTORS
from .matching.matcher import MatcherModel
from .matching.number_view import KERNEL, SCALED
from .matrices.affine_map import AffineMap
from .matrices.kernel import KernelModel
from .matrices.matrix import MOST_FEATURES
from .model import Model, PairModel


def exported(model: Model, recent: Rows, dims: int | None, factors: bool) -> dict[str, Any]:
    """With `dims`, it keeps the directions along which the `recent` items lie."""
    if not model.seen:
        raise SettingsError("nothing has been learned yet, so there is no map to export")
    arrays = {"features": np.array(list(map(str, model.features.names)))}
    arrays |= {"model_sha256": np.array(model.fingerprint())}
    if isinstance(model, PairModel):
        arrays |= model.calibration()
    if not model.has_vectors():
        raise SettingsError(f"there is no map to export: {NO_VECTORS}")
    if isinstance(model, MatcherModel):
        if dims or factors:
            raise SettingsError(
                "--dims and --factors do not apply to a matcher, which has several maps"
            )
        return arrays | _views(model)
    if isinstance(model, KernelModel):
        if factors:
            raise SettingsError("only a model with a rank has factors")
        arrays |= _curved(model := _without_records(model))
        if dims:
            directions = _leading_directions(recent, model, model.rule.embedding().spread(), dims)
            arrays |= {name: directions @ arrays[name] for name in ("weight", "bias")}
        return arrays
    embedding = model.embedding()
    if not isinstance(embedding, AffineMap):
        raise SettingsError("this learner's map is its own code, and cannot be exported")
    arrays["fill"] = embedding.centre
    if factors or model.features.width > MOST_FEATURES:
        if not isinstance(embedding.factor, tuple) or dims:
            raise SettingsError(
                "only a model with a rank has factors, and they cannot be cut with --dims; past "
                f"{MOST_FEATURES:,} features they are the only export"
            )
        constant = np.array([] if embedding.constant is None else [embedding.constant])
        arrays |= zip("UV", embedding.factor, strict=True)
        return arrays | {"gain": embedding.gain, "constant": constant}
    weight, bias = embedding.weight_and_bias()
    if dims:
        directions = _leading_directions(recent, model, embedding.spread(), dims)
        weight, bias = directions @ weight, directions @ bias
    return arrays | {"weight": weight, "bias": bias}


def _without_records(model: KernelModel) -> KernelModel:
    """A model whose landmarks may be records is fitted again, on landmarks that are not."""
    if model.landmarks is None or model.landmarks.are_means:
        return model
    (refitted := KernelModel(model.params)).absorb([model])
    return refitted


def _curved(model: KernelModel) -> dict[str, Any]:
    if (landmarks := model.landmarks) is None:
        raise SettingsError("the kernel has no map to export until it has learned 16 pairs")
    weight, bias = landmarks.after(model.rule.embedding().weight_and_bias()[0])
    return {
        "features": np.array(list(map(str, model.features.names[: len(landmarks.gain)]))),
        "fill": landmarks.centre,
        "gain": landmarks.gain,
        "landmarks": landmarks.columns.T.astype(float),
        "width": landmarks.width,
        "weight": weight,
        "bias": bias,
    }


def _views(model: MatcherModel) -> dict[str, Any]:
    """Each view's arrays, with its name before theirs."""
    arrays, numbers = dict[str, Any](), model.numbers
    if numbers.linear.params["rank"]:
        raise SettingsError("this matcher's items are too wide to export; learn them with --rank")
    for view, share in model.dense_shares().items():
        if view == KERNEL:
            own = _curved(_without_records(numbers.models[KERNEL]))
        else:
            affine = numbers.scaled() if view == SCALED else numbers.linear.embedding()
            own = dict(zip(("weight", "bias"), affine.weight_and_bias(), strict=True))
            own["fill"] = affine.centre
        arrays |= {f"{view.split()[-1]}_{n}": a for n, a in (own | {"share": share}).items()}
    return arrays


def _leading_directions(recent: Rows, model: Model, spread: Floats, dims: int) -> Floats:
    """Orthonormal rows, by how much of the embedded items lies along each.

    The map's own spread stands in for more items, in case there are few.
    """
    if dims > len(spread):
        raise SettingsError(f"--dims {dims} is more than the {len(spread)} that the model has")
    points = model.points(recent)
    scatter = points.T @ points + len(spread) * spread / np.trace(spread)
    directions: Floats = np.linalg.eigh(scatter)[1].T[::-1][:dims]
    return directions
