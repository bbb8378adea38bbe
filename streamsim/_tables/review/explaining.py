"""Why two records share an entity, or do not."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.special import expit, log_expit

from ..._base.checks import brief
from ..._base.types import Ints
from ..columns.cells import text_of
from ..entities.clustering import Clustering
from ..entities.earlier import WithEarlier
from ..entities.rules import Rules, clash
from ..pairs import are_among
from ..scoring.labels import Labels
from ..scoring.scorer import Scorer

_WIDEST = 40  # Characters of a value that are printed.


class Evidence(NamedTuple):
    field: str
    left: str
    right: str
    weight: float | None  # What the log-odds would lose if it disagreed, or else were missing.


@dataclass(repr=False)
class Explanation:
    """Why two records share an entity, or do not. It prints as a table, in a notebook too."""

    left: str
    right: str
    together: bool
    probability: float  # By the scorer, before labels and rules.
    evidence: list[Evidence]  # What spoke most for the pair comes first.
    reasons: list[str]  # The links, labels or rules that decided.

    def as_dict(self) -> dict[str, Any]:
        """For JSON."""
        return vars(self) | {"evidence": [own._asdict() for own in self.evidence]}

    def _heading(self) -> str:
        verdict = "one entity" if self.together else "not one entity"
        return f"{self.left} and {self.right} are {verdict}. Probability: {self.probability:.3f}."

    def _rows(self) -> list[list[str]]:
        rows = [["field", self.left, self.right, "weight"]]
        for *cells, weight in self.evidence:
            said = "" if weight is None else f"{weight:+.1f} {'for' if weight > 0 else 'against'}"
            rows.append([*map(str, cells), said if abs(weight or 0) >= 0.05 else ""])
        return rows

    def __repr__(self) -> str:
        rows = [[_cut(" ".join(cell.split())) for cell in row] for row in self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([self._heading(), "", *lines, "", *self.reasons])

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        header, *rows = self._rows()
        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
        table = f"<table><tr>{tagged('th', header)}</tr>{body}</table>"
        return tagged("p", [self._heading()]) + table + tagged("p", self.reasons)


def _cut(text: str) -> str:
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 1]}…"


@dataclass
class Explainer:
    scorer: Scorer
    entities: Clustering
    labels: Labels
    rules: Rules
    threshold: float
    name: Callable[[int], str]  # Of a row.
    earlier: WithEarlier | None = None

    def side_by_side(self, a: int, b: int, weights: Sequence[float] = ()) -> list[Evidence]:
        """The fields that either record has, in the table's order, with any `weights`."""
        table, fields = self.scorer.table, self.scorer.stats.columns if self.scorer.stats else []
        field_of = {name: own for own in zip_longest(fields, weights) for name in own[0]}
        records, rows = [table.record(a), table.record(b)], []
        for name in (name for name in table.columns if name in records[0] or name in records[1]):
            columns, weight = field_of.get(name, ([name], None))
            own = [{n: text_of(r[n]) for n in columns if n in r} for r in records]
            field = " = ".join(dict.fromkeys(" + ".join(cells) for cells in own if cells))
            left, right = (" ".join(cells.values()) for cells in own)
            rows.append(Evidence(field, left, right, weight))
        return list(dict.fromkeys(rows))

    def __call__(self, a: int, b: int) -> Explanation:
        pair = np.array([sorted((a, b))])
        evidence = self.side_by_side(a, b, self.scorer.weights_of_fields(pair).tolist())
        evidence.sort(key=lambda own: -(own.weight or 0))
        probability = float(expit((self.earlier or self.scorer).score(pair)[0]))
        together = bool(self.entities.numbers[a] == self.entities.numbers[b])
        reasons = self._chain(a, b) if together else [self._obstacle(a, b, probability)]
        if self.earlier and (weight := self.earlier.weights(pair)[0]):
            were = "one entity" if weight > 0 else "apart"
            reasons.append(f"In the previous result they were {were}, which weighs {weight:+.1f}.")
        return Explanation(self.name(a), self.name(b), together, probability, evidence, reasons)

    def _both(self, pair: Ints | tuple[int, int]) -> str:
        return " and ".join(self.name(int(row)) for row in pair)

    def _chain(self, a: int, b: int) -> list[str]:
        """The likeliest path of links between two members of an entity."""
        (pairs, log_odds), count = self.entities.links(), self.scorer.table.size
        lengths = 0.1 - log_expit(log_odds.clip(-50))
        graph = sparse.csr_matrix((lengths, tuple(pairs.T)), (count, count))
        previous, path = dijkstra(graph, False, b, return_predecessors=True)[1], [a]
        while path[-1] != b:
            path.append(int(previous[path[-1]]))
        steps = []
        for step in pairwise(path):
            pair = np.array([sorted(step)])
            own = log_odds[are_among(pairs, pair)][0]
            if are_among(pair, self.labels.pairs)[0]:
                why = "are labelled a match"
            elif own == np.inf:
                columns = self.rules.match_on[int(self.entities.ruling.equates(pair).argmax())]
                why = f"match by rule, as they are equal in {', '.join(columns)}"
            else:
                why = f"are linked, with a probability of {expit(own):.3f}"
            steps.append(f"{self._both(step)} {why}.")
        return steps

    def _obstacle(self, a: int, b: int, probability: float) -> str:
        """What keeps the entities of two records apart."""
        numbers, marks = self.entities.numbers, self.entities.ruling.marks

        def are_across(pairs: Ints) -> Ints:
            return np.flatnonzero((np.sort(numbers[pairs]) == np.sort(numbers[[a, b]])).all(axis=1))

        if len(parted := are_across(self.labels.pairs)):
            return f"{self._both(self.labels.pairs[parted[0]])} are labelled as no match."
        whys = [f"differ in {name}, which must agree" for name in self.rules.must_agree]
        whys += [f"are both of {brief(name)}, which is unique" for name in self.rules.unique]
        for why, own in zip(whys, marks.T, strict=True):
            ours, theirs = (
                [r, *np.flatnonzero((numbers == numbers[r]) & (own != 0))] for r in (a, b)
            )
            for x in dict(zip(own[ours[::-1]], ours[::-1], strict=True)).values():
                if (clashes := clash(own[x], own[theirs])).any():
                    return f"{self._both((x, theirs[clashes.argmax()]))} {why}."
        if probability <= self.threshold:
            return f"That is not over the threshold, {self.threshold:g}, and no chain joins them."
        across = expit(self.entities.log_odds[are_across(self.entities.pairs)])
        if not len(across):
            return (
                "No search proposed them, or any pair of their entities. A label would join them."
            )
        if self.scorer.table.is_linked:
            return "One of them has a likelier partner, and each may have only one."
        return (
            f"Their entities disagree: the {len(across):,} pairs that were scored between those "
            f"have a mean probability of {across.mean():.3f}, and the least is {across.min():.3f}."
        )
