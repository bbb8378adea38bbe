"""Scoring stored records as `dedupe` would, by what the last study of them found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._base import archive
from .._base.growing import Growing
from .._base.types import Floats, Ints, State
from .._models.matching.token_weights import TokenWeights
from .._tables.comparer import Comparer, Norms
from .._tables.correction import Correction, Lessons, PairFeatures
from .._tables.labels import Labels
from .._tables.odds import COPIES, CROWD, Odds, Terms
from .._tables.start import Start
from .._tables.study import Study
from .._tables.table import Table
from .._tables.text_gains import TextGains
from .fields import Fields, table_of, usual_names

_NEAR = 3.0  # Log-odds. Reading text is slow, and seldom moves a pair further.


@dataclass
class Taught:
    """The parts of a `Correction`."""

    centre: Floats
    weights: Floats
    tokens: State
    mean_gains: Floats


@dataclass
class Findings:
    """All that a study leaves. It holds figures and checksums, and no record's text."""

    numbers: list[str]  # The names of the entries of vectors.
    norms: Norms
    terms: Terms
    taught: Taught | None


def studied(
    sample: Sequence[Fields],
    candidates: Ints,
    stored: int,
    labelled: Sequence[Fields],
    labels: Labels,
    missing: Sequence[str],
) -> bytes | None:
    """The findings from a sample of so many `stored` records, unless they have no fields.

    The pairs count through the sample, and then on through any other `labelled` records.
    """
    texts, numbers = usual_names(sample)
    table = table_of([*sample, *labelled], texts, numbers)
    table.ids = table.ids[: len(sample)]
    if not (texts or numbers):
        return None
    study, taught = Study(table, missing), None
    start = Start(study, compared := study.compare(candidates))
    # In the whole store a record has the same matches, but more chance to meet a lookalike.
    start.terms.shift += float(np.log(stored / len(sample)))
    if labels.are_of_both_kinds:
        features = PairFeatures(start, None)
        features.centre_on(compared, start.log_odds(compared))
        lessons = Lessons(features, study, labels, np.ones(len(labels.pairs), bool))
        text = (correction := lessons.fit()[0]).text
        taught = Taught(
            np.array(features.centre), correction.weights, text.tokens.state(), text.mean
        )
    return archive.packed(Findings(numbers, study.norms, start.terms, taught))


class StreamJudge:
    """A pair's log-odds depend on the findings and on its two records alone.

    A record is made ready to be compared when it is first needed, and then kept so.
    """

    def __init__(self, saved: bytes, fields_at: Callable[[int], Fields]) -> None:
        self.saved, self._fields_at = saved, fields_at
        found = archive.unpacked(saved, Findings)
        self._numbers, self._texts = found.numbers, {own.name for own in found.norms.texts}
        self.comparer, self._rows = Comparer(found.norms), Growing(np.int64)
        self._odds, self._correction = Odds(self.comparer, found.terms), None
        if taught := found.taught:
            (tokens := TokenWeights(lone_words=True)).restore(taught.tokens)
            features = PairFeatures(self._odds, None, taught.centre)
            text = TextGains(tokens, taught.mean_gains)
            self._correction = Correction(features, text, taught.weights)

    def knows(self, fields: Fields) -> bool:
        """Whether it compares most of a record's fields."""
        texts = [name for name, value in fields.items() if type(value) is str]
        return 2 * len(self._texts.intersection(texts)) >= len(texts)

    def forget(self, place: int) -> None:
        self._rows.values[place : place + 1] = -1

    def _table(self, places: Ints) -> Table:
        return table_of(list(map(self._fields_at, places.tolist())), self._texts, self._numbers)

    def _rows_of(self, places: Ints) -> Ints:
        self._rows.extend(np.full(max(0, places.max() + 1 - len(self._rows)), -1))
        if len(new := np.unique(places[self._rows.values[places] < 0])):
            start = len(self.comparer)
            self.comparer.add(self._table(new))
            self._rows.values[new] = start + np.arange(len(new))
        return self._rows.values[places]

    def score(self, pairs: Ints, are_candidates: bool = False) -> Floats:
        """Of pairs of places. If they `are_candidates`, all those of each first record are here."""
        if not len(pairs):
            return np.empty(0)
        compared = self.comparer.compare(self._rows_of(pairs))
        log_odds = (self._correction or self._odds).log_odds(compared)
        if self._correction:
            near = abs(log_odds) < _NEAR
            places, which = np.unique(pairs[near], return_inverse=True)
            log_odds[near] += self._correction.by_text(self._table(places).rows.texts[which])
        elif are_candidates and (rough := self.comparer.are_copies(compared, roughly=True)).any():
            owners = np.unique(pairs[:, 0], return_inverse=True)[1]
            in_crowd = rough & (np.bincount(owners, rough)[owners] >= CROWD)
            log_odds[in_crowd] = np.maximum(log_odds[in_crowd], COPIES)
        return log_odds.round(4)  # The last bits depend on how many are scored together.
