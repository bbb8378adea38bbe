"""How far each field agrees among the pairs that the other fields pick, and so which are noise."""

import numpy as np

from ..._base.types import Array, Floats
from ..candidates.search import Search
from ..columns.comparer import Compared
from ..columns.comparison import EQUAL, MISSING
from ..columns.kinds import KINDS
from ..columns.study import Study
from .outline import Outline, level_counts, shares

_PICKED_SHARE, _LEAST_PICKED = 0.05, 10  # Pairs, for each record.
_QUERIES = 1500  # Records whose neighbours show which fields are noise.
_TO_BE_CONSTANT = 100  # Random pairs that are equal in a field, when none differs.
SIMILARITIES = np.arange(MISSING) / EQUAL  # Of each level.


def _picked(surprise: Array, compared: Compared, count: int, least: float = 0.0) -> Floats:
    """For each field, the `level_counts` of the pairs that agree most in the others."""
    counts, total = [], surprise.sum(axis=0)
    for own, levels in zip(surprise, compared.levels, strict=True):
        others = (total - own) * (levels <= EQUAL)
        best = np.argpartition(-others, count)[:count] if count < len(others) else slice(None)
        counts.append(level_counts(levels[None, best], others[best] > least + 1e-3)[0])
    return np.array(counts)


def relevance(outline: Outline, counts: Floats) -> Floats:
    """Each field's mean similarity in some pairs, from 0 for that of chance to 1."""
    by_chance = outline.u @ SIMILARITIES
    return np.asarray(
        (shares(counts + _one_pair(outline)) @ SIMILARITIES - by_chance) / (1.01 - by_chance)
    )


def _one_pair(outline: Outline) -> Floats:
    return np.pad(outline.u, [(0, 0), (0, 2)])


def picked_levels(outline: Outline, sample: Compared, share: float) -> Floats:
    """For each field, the `level_counts` of the pairs that the others pick.

    The `sample` is this `share` of the candidates.
    """
    count = max(_LEAST_PICKED, int(_PICKED_SHARE * share * min(outline.sides)))
    surprise = outline.evidence(outline.tails, sample)
    weights = (2 * relevance(outline, _picked(surprise, sample, count))).clip(0.05, 1)
    return _picked(surprise * weights[:, None].astype("f"), sample, count)


def search_without_noise(study: Study) -> Search:
    """The study leaves out its columns of noise first."""
    if names := _noise(study, search := Search(study)):
        study.leave_out(names, "it agrees only by chance")
    return Search(study) if names else search


def _noise(study: Study, search: Search) -> list[str]:
    """The fields that are as alike as by chance, even where the others agree well."""
    texts, (left, right) = study.stats.texts, study.sides
    suspects = [n for n, own in enumerate(texts) if not KINDS[own.kind].is_identifying]
    if not suspects or len(study.fields) < 2:
        return []
    queries, targets = sorted((left, right), key=len)
    queries, outline = queries[:: 1 + len(queries) // _QUERIES], Outline.of(study, False)
    near = study.compare(search(queries, targets, 3))
    surprise = outline.evidence(outline.tails, near)
    count = len(queries) // 5 + _LEAST_PICKED
    found = _picked(surprise, near, count, outline.needed + 2)[:, :MISSING]
    picked, usual = found.sum(axis=1, keepdims=True), outline.u.cumsum(axis=1).clip(0, 1)
    spread = picked * usual * (1 - usual)
    is_usual = abs(found.cumsum(axis=1) - picked * usual) < 1.5 + 3 * np.sqrt(spread) + 0.3 * spread
    would_show = picked[:, 0] * (1 - outline.u[:, EQUAL]) >= 2 * _LEAST_PICKED
    equal, unequal = outline.by_chance[:, EQUAL], outline.by_chance[:, :EQUAL].sum(axis=1)
    is_noise = (is_usual.all(axis=1) & would_show) | ((equal >= _TO_BE_CONSTANT) & (unequal == 0))
    names = [texts[n].name for n in suspects if is_noise[n]]
    return names if len(names) < len(study.fields) else []
