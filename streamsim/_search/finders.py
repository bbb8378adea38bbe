"""Which search finds a model's candidates."""

from .._feeding.candidates import ByPoints, ByTokens, Finder
from .._inputs.records import Rows
from .._models.model import Embedding, Model


def embedding_of(model: Model) -> Embedding | None:
    return model.embedding() if model.features.width else None


def finder_for(model: Model, items: Rows) -> Finder:
    by_text = any(items.texts) and model.favours_text()
    return ByTokens(items) if by_text else ByPoints(embedding_of(model), items)
