"""Tables under review, as `streamsim review` has them."""

import logging
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from streamsim._resolving.label_book import Pair
from streamsim._tables.entities.rules import Rules
from streamsim._tables.scoring.labels import Labels

from .._matching.inputs import SIDES
from .._matching.matching import Matching
from .._matching.results import Columns
from .._matching.tasks import Deduplicated, link
from .answer_file import AnswerFile
from .findings import Answers, Findings, Subject

log = logging.getLogger("streamsim")


class TableSubject(Subject):
    has_columns = True

    def __init__(
        self, matching: Matching, path: Path, how: tuple[float, Rules, bool], seed: int
    ) -> None:
        """Answers go to a `path`. `how` is the arguments of `Matching.clustered`."""
        self._inputs, self._matching = (inputs := matching.inputs), matching
        self._file, self._how, self._seed = AnswerFile(path, self), how, seed
        self._rows = {inputs.name_of(row): row for row in range(inputs.table.size)}
        self._kinds = dict(inputs.table.kinds)
        if not self._file.rows():  # So that a path which can't be written is refused now.
            self._file.put({})

    def title(self) -> str:
        return " and ".join(Path(own.sheet.name).name for own in self._inputs.sources)

    def answers(self) -> dict[Pair, bool]:
        return self._file.answers()

    def answer(self, answers: Answers) -> None:
        self._file.put(answers)

    def correct_kinds(self, kinds: Mapping[str, str]) -> None:
        self._kinds = self._kinds | dict(kinds)
        log.info("the kinds are now as with %s", self.flags())

    def flags(self) -> str:
        return " ".join(f"--kind {shlex.quote(f'{n}={own}')}" for n, own in self._kinds.items())

    def version(self) -> object:
        return list(self.answers().items()), self._kinds

    def _pairs(self, pairs: Iterable[Pair]) -> list[list[int]]:
        return [sorted(map(self._rows.__getitem__, pair)) for pair in pairs]

    def learn(self, count: int, passed_over: Iterable[Pair]) -> tuple[Findings, list[Pair]]:
        answers, matching = self.answers(), self._matching
        matching.revise(Labels.of(self._pairs(answers), list(answers.values())), self._kinds)
        explainer = matching.clustered(*self._how)
        findings = Findings(explainer, explainer.entities.numbers + 1)
        passed = Labels.of(self._pairs(passed_over), []).pairs
        return findings, findings.named(matching.questions(count, self._seed, passed))

    def result(self, full: bool) -> Columns:
        threshold, rules, one_to_one = self._how
        if self._inputs.table.is_linked:
            return link(self._matching, threshold, None, one_to_one, full).columns
        return Deduplicated(self._matching, threshold, rules).columns(full)

    def ids(self, pair: Pair) -> dict[str, Any]:
        inputs, cells = self._inputs, {}
        for side, row in zip(SIDES, map(self._rows.__getitem__, pair), strict=True):
            if inputs.names:
                cells[f"{side}_source"] = inputs.names[inputs.table.sources[row]]
            cells[f"{side}_id"] = inputs.table.ids[row]
        return cells

    def name(self, id: Any, source: Any, side: int) -> str:
        return self._inputs.name_of(self._inputs.row_of(id, source, side))
