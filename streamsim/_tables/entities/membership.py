"""Which entity each record is in, under ids that last."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence


class Membership:
    """Records are known by their places. An entity's id is a number that is never used again."""

    def __init__(self, next_entity: int, merges: int = 0, splits: int = 0) -> None:
        self.next_entity, self.merges, self.splits = next_entity, merges, splits
        self.entity, self.members = dict[int, int](), dict[int, set[int]]()
        self._sizes = Counter[int]()  # How many entities have each.
        # For each record that has moved: its entity before that, and how sure its new one is.
        self.moves = dict[int, tuple[int | None, float]]()
        # It is told of each id that a merge retires, and of the one that takes its place.
        self.on_retired: Callable[[int, int], object] = lambda entity, successor: None

    @property
    def largest(self) -> int:
        return max((size for size, count in self._sizes.items() if count > 0), default=0)

    def put(self, place: int, entity: int) -> None:
        members = self.members.setdefault(entity, set())
        members.add(place)
        self.entity[place] = entity
        self._resized(len(members) - 1, len(members))

    def take_out(self, place: int) -> None:
        members = self.members[entity := self.entity.pop(place)]
        members.remove(place)
        self._resized(len(members) + 1, len(members))
        if not members:
            del self.members[entity]

    def _resized(self, before: int, after: int) -> None:
        self._sizes[after] += 1
        self._sizes[before] -= 1

    def new_entity(self) -> int:
        self.next_entity += 1
        return self.next_entity - 1

    def move(self, place: int, entity: int, probability: float) -> None:
        if (before := self.entity.get(place)) == entity:
            return
        if before is not None:
            self.take_out(place)
        self.put(place, entity)
        self.moves[place] = self.moves.get(place, (before,))[0], probability

    def merge(self, entities: Collection[int], probability: float) -> int:
        """The largest keeps its id, or else the oldest. Return that."""
        kept = max(entities, key=lambda entity: (len(self.members[entity]), -entity))
        for entity in (entity for entity in entities if entity != kept):
            self.on_retired(entity, kept)
            for place in sorted(self.members[entity]):
                self.move(place, kept, probability)
        self.merges += len(entities) - 1
        return kept

    def regroup(self, groups: Iterable[Sequence[int]], probabilities: Mapping[int, float]) -> None:
        """Put the records of some whole entities in new groups.

        An entity's id goes with its largest part, or else its first. A group that holds several
        such parts takes the id of the largest.
        """
        parts = [(g, Counter(self.entity[p] for p in g if p in self.entity)) for g in groups]
        heirs: dict[int, Counter[int]] = {}
        for _, sizes in parts:
            for entity, size in sizes.items():
                self.splits += entity in heirs
                if entity not in heirs or size > heirs[entity][entity]:
                    heirs[entity] = sizes
        for group, sizes in parts:
            claims = [(-size, entity) for entity, size in sizes.items() if heirs[entity] is sizes]
            entity = min(claims)[1] if claims else self.new_entity()
            self.merges += max(0, len(sizes) - 1)
            for _, retired in sorted(claims)[1:]:
                self.on_retired(retired, entity)
            for place in group:
                self.move(place, entity, probabilities[place])
