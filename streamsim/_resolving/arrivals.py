"""Giving each new record an entity, from its scores with the records before it."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import expit

from .._base.types import Floats, Ints
from .._tables.entities.joining import AGREEMENT, CROWDED, WITNESSES, agreement
from .._tables.entities.membership import Membership


class Arrivals:
    """Some new records, each paired with its candidates."""

    def __init__(
        self, pairs: Ints, log_odds: Floats, score: Callable[[Ints], Floats], threshold: float
    ) -> None:
        self._score, self._threshold = score, threshold
        order = np.argsort(-log_odds, kind="stable")
        # For each record, best first: a candidate, its probability, and how well they agree.
        self._candidates = defaultdict[int, list[tuple[int, float, float]]](list)
        columns = *pairs[order].T, expit(log_odds[order]), agreement(log_odds[order])
        for place, *scored in zip(*(own.tolist() for own in columns), strict=True):
            self._candidates[place].append(tuple(scored))

    @cached_property
    def _across(self) -> dict[tuple[int, int], float]:
        """How well each record's best match agrees with its other matches."""
        pairs = [
            (own[0][0], other)
            for own in self._candidates.values()
            for other, probability, _ in own[1:]
            if probability > self._threshold
        ]
        scores = agreement(self._score(np.array(pairs, np.int64).reshape(-1, 2)))
        return dict(zip(pairs, scores.tolist(), strict=True))

    def place(self, place: int, groups: Membership, may_join: Callable[..., bool]) -> None:
        """Join the entity that agrees best. Merge others with it only if their members agree.

        `may_join` says whether labels and rules let some entities be one, with this record.
        """
        candidates, scores = self._candidates.get(place, []), defaultdict[int, list[float]](list)
        links = defaultdict[int, list[tuple[int, float]]](list)
        for other, probability, own in candidates:
            scores[groups.entity[other]].append(own)
            if probability > self._threshold:
                links[groups.entity[other]].append((other, probability))
        agreeing = [
            entity for entity in links if self._agree(scores[entity]) and may_join([entity], place)
        ]
        if not agreeing:
            groups.move(place, groups.new_entity(), 1 - candidates[0][1] if candidates else 1.0)
            return
        home = agreeing[0]
        best, probability = links[home][0]
        for entity in agreeing[1:] if best == candidates[0][0] else ():
            across = [self._across[best, other] for other, _ in links[entity]]
            both = [home, entity]
            if (
                self._agree(across)
                and may_join(both, place)
                and self._witnesses_agree(both, groups)
            ):
                home = groups.merge(both, links[entity][0][1])
        groups.move(place, home, probability)

    def _witnesses_agree(self, entities: list[int], groups: Membership) -> bool:
        """A record's candidates are not typical of large entities, so others are compared too."""
        if min(len(groups.members[entity]) for entity in entities) < CROWDED:
            return True
        random = np.random.default_rng(0)
        sides = [random.choice(sorted(groups.members[entity]), WITNESSES) for entity in entities]
        return self._agree(agreement(self._score(np.column_stack(sides))).tolist())

    def _agree(self, scores: list[float]) -> bool:
        return sum(scores) > AGREEMENT * self._threshold * len(scores)
