"""A review in progress: its questions, its learning in the background, and its audit."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from streamsim._resolving.label_book import Pair
from streamsim._tables.review.auditing import Intervals, sampled
from streamsim._window.nodes import distinct

from .._matching.audit import WEIGHT, Audit
from .._matching.results import Columns, pairs_within
from .answer_file import AnswerFile
from .findings import Answers, Findings, Subject

_QUESTIONS = 100  # Those that are kept ready, since a large table takes a while to learn.
_ROUND = 3  # Answers, after which it learns.
_LOOK_BACK = 10  # Answers.
_AUDITED = 100  # Pairs.


class Review:
    """Any thread may call it. All slow work is done by one more, in turn."""

    def __init__(self, subject: Subject, audit: Path | None) -> None:
        self.subject, self._audit = subject, AnswerFile(audit, subject)
        self._lock, self._worker = threading.RLock(), ThreadPoolExecutor(1)
        self._questions, self._shown, self._unlearned = list[Pair](), set[Pair](), 0
        self._has_more = False  # The subject could have given more questions.
        self._learning: Future[Findings] | None = None
        self._known: Findings | None = None
        self._version: object = None  # That of the subject, when it was last learned.
        self._history: dict[int, dict[str, int]] = {}  # Entities, by the count of answers then.
        self._audit.rows()

    def learn(self) -> Future[Findings]:
        """Findings by every answer so far, once they are ready."""
        with self._lock:
            self._unlearned, last = 0, self._learning
            if not last or last.running() or last.done():
                self._learning = last = self._worker.submit(self._learn)
            return last

    def _learn(self) -> Findings:
        version, count = self.subject.version(), len(self.subject.answers())
        is_low = self._has_more and len(self._questions) <= _QUESTIONS // 2
        if self._known and self._version == version and not is_low:
            return self._known
        found, questions = self.subject.learn(_QUESTIONS, self._shown.copy())
        older = [n for n in self._history if n <= count - _LOOK_BACK]
        history = {n: own for n, own in self._history.items() if max(older, default=0) <= n < count}
        self._history = history | {
            count: dict(zip(found.names, found.entity.tolist(), strict=True))
        }
        with self._lock:
            self._known, self._version, self._questions = found, version, questions
            self._has_more = len(questions) == _QUESTIONS
        return found

    def about(self, *names: str) -> Findings:
        """Findings that have these records, with no wait for the latest answers to be learned."""
        return self.subject.about(self._known or self.learn().result(), names)

    def question(self) -> Pair | None:
        """The best pair that has not been answered, or shown in any tab."""
        if not (pair := self._next()):
            self.learn().result()
            return self._next()
        if len(self._questions) == _QUESTIONS // 2:
            self.learn()
        return pair

    def _next(self) -> Pair | None:
        answers = self.subject.answers()
        with self._lock:
            while self._questions:
                pair = self._questions.pop(0)
                if pair not in self._shown and pair not in answers and self.subject.has(pair):
                    self._shown.add(pair)
                    return pair
        return None

    def answer(self, answers: Answers) -> None:
        self.subject.answer(answers)
        with self._lock:
            self._unlearned += len(answers)
            if self._unlearned >= _ROUND:
                self.learn()

    def result(self, full: bool) -> Columns:
        self.learn()
        return self._worker.submit(self.subject.result, full).result()

    def recent_change(self) -> tuple[int, float] | None:
        """How many of the latest answers have changed what share of the matched pairs."""
        history, can_teach = self._history, len(set(self.subject.answers().values())) == 2
        if not can_teach or (count := max(history) - min(history)) < _LOOK_BACK:
            return None
        old, new = history[min(history)], history[max(history)]
        before, after = (distinct(own[n] for n in old if n in new)[0] for own in (old, new))
        both = pairs_within(before << 32 | after)
        either = pairs_within(before) + pairs_within(after) - both
        return count, 1 - both / either if either else 0.0

    def audited(self) -> dict[Pair, bool | None]:
        """The audit's pairs, if they have been drawn, with their answers."""
        return {pair: answer for pair, answer, _ in self._audit.rows() if pair}

    def draw_audit(self) -> None:
        def draw(known: Findings) -> None:
            if not self._audit.rows():
                found = self.subject.about_all(known)
                pairs, weights = sampled(found.result, _AUDITED, np.random.default_rng())
                more = ({WEIGHT: weight} for weight in weights.round(2).tolist())
                self._audit.put(dict.fromkeys(found.named(pairs)), more)

        self._worker.submit(draw, self.learn().result()).result()

    def answer_audit(self, pair: Pair, answer: bool | None) -> None:
        if pair not in self.audited():
            raise LookupError("that pair is not in the audit")
        self._audit.put({pair: answer})

    def quality(self, known: Findings) -> Intervals | None:
        """By the audit's answers so far."""
        if not self._audit.answers():
            return None
        audit = Audit(self._audit.sheet(), self.subject.name)
        audit.keep(np.array([self.subject.has(pair) for pair in audit.pairs.tolist()]))
        found = self.subject.about(known, names := audit.pairs.ravel().tolist())
        return audit.of(found.result.holds(np.sort(np.reshape(found.rows(names), (-1, 2)))))
