"""Which search finds a model's candidates."""

from .._feeding.candidates import ByPoints, ByTokens, Finder
from .._inputs.records import Rows
from .._models.matching.matcher import MatcherModel
from .._models.matching.text_view import WHOLE
from .._models.model import Model


def finder_for(model: Model, items: Rows) -> Finder:
    by_text = model.reads_text and any(items.texts)
    if by_text and isinstance(model, MatcherModel) and model.seen:
        by_text = model.dense_shares().get(WHOLE, 0) >= 0.5
    if by_text:
        return ByTokens(items)
    return ByPoints(model.embedding() if model.features.width else None, items)
