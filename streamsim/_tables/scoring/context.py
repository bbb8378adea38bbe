"""What the other candidates of its two records say about a pair."""

import numpy as np

from ..._base.types import Floats, Ints
from ..columns.comparer import Compared
from ..columns.study import Study
from ..pairs import keys_of
from .labels import Labels
from .odds import Odds
from .rivalry import has_clear_winners, rivalled
from .surroundings import Surroundings
from .unsupervised import odds_of_any_number

_LABELLED = 25.0  # The log-odds of a labelled pair, to its rivals.
_EVEN_LEAD = 0.55  # The lead in cosine over a record's worst candidate that makes even odds.


class Context:
    """A whole table's candidates. Between two tables that are one to one, they compete."""

    def __init__(self, study: Study, candidates: Compared, one_to_one: bool) -> None:
        self._candidates, self.surroundings = candidates, Surroundings(candidates, len(study))
        self.competes = one_to_one or has_clear_winners(study.table, *candidates[:2])
        # Unless it was asked to be one to one, a pair that is likely in itself needs no victory.
        is_guess = self.competes and not one_to_one
        self._unrivalled = odds_of_any_number(study, candidates) if is_guess else None

    def places(self, pairs: Ints) -> Ints:
        return np.searchsorted(keys_of(self._candidates.pairs), keys_of(pairs))

    def most_cost(self, odds: Odds, compared: Compared) -> Floats:
        """The change in each pair's log-odds, at the worst, that its rivals can cause."""
        if not self._unrivalled:
            return np.full(len(compared.pairs), -np.inf if self.competes else 0.0)
        lead = compared.cosine - self.surroundings.worst[compared.pairs].min(axis=1)
        own = np.minimum(self._unrivalled.log_odds(compared), 20 * (lead - _EVEN_LEAD))
        return np.asarray(np.minimum(0, own - odds.log_odds(compared)))

    def rivalled(self, odds: Odds, alone: Floats, labels: Labels | None = None) -> Floats:
        """The candidates' log-odds given each other's. Any that have labels win or lose."""
        if not self.competes:
            return alone
        claims = alone.copy()
        if labels:
            claims[self.places(labels.pairs)] = np.where(labels.are_matches, _LABELLED, -_LABELLED)
        least = alone + self.most_cost(odds, self._candidates)
        return np.maximum(rivalled(self._candidates.pairs, claims), least)
