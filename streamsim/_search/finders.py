"""Which search finds a model's candidates."""

from .._feeding.candidates import ByPoints, ByTokens, Finder
from .._inputs.records import Rows
from .._models.matching.matcher import MatcherModel
from .._models.matching.text_view import WHOLE
from .._models.model import Embedding, Model


def goes_by_text(model: Model, has_text: bool) -> bool:
    if has_text and isinstance(model, MatcherModel) and model.seen:
        return model.dense_shares().get(WHOLE, 0) >= 0.5
    return model.reads_text and has_text


def embedding_of(model: Model) -> Embedding | None:
    return model.embedding() if model.features.width else None


def finder_for(model: Model, items: Rows) -> Finder:
    by_text = goes_by_text(model, any(items.texts))
    return ByTokens(items) if by_text else ByPoints(embedding_of(model), items)
