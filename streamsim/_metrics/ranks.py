"""How high the chosen items were ranked, learned and untrained."""

from dataclasses import dataclass, field

_FIGURES = ("recall_at_1", "mrr", "cosine_recall_at_1", "cosine_mrr")


@dataclass
class Ranks:
    count: int = 0
    sums: list[float] = field(default_factory=lambda: [0.0] * len(_FIGURES))

    def add(self, learned: int, untrained: int) -> None:
        self.absorb(Ranks(1, [learned == 1, 1 / learned, untrained == 1, 1 / untrained]))

    def absorb(self, other: "Ranks") -> None:
        self.count += other.count
        self.sums = [a + b for a, b in zip(self.sums, other.sums, strict=True)]

    def summary(self) -> dict[str, float]:
        return {
            n: total / self.count
            for n, total in zip(_FIGURES, self.sums, strict=True)
            if self.count
        }
