"""Random words, and the slips that people make in them."""

import bisect
import datetime
import functools
import itertools
import math
import random

_STARTS = [*"bcdfghjklmnprstvw", "br", "ch", "st", "tr", "sh", "th", "gr", "cl", ""]
_ENDS = [*"aeiouy", "an", "er", "in", "on", "al", "ar", "el", "is", "or", "en", "et", "ic"]
_SYLLABLES = [start + end for start in _STARTS for end in _ENDS]


@functools.cache
def _word(number):
    chance = random.Random(number)
    return "".join(chance.choices(_SYLLABLES, k=chance.choice([1, 2, 2, 2, 3, 3, 4])))


@functools.cache
def _zipf(size, skew):
    return list(itertools.accumulate((rank + 3) ** -skew for rank in range(size)))


def day_of(number):
    return datetime.date(1930, 1, 1) + datetime.timedelta(int(number))


class Dice(random.Random):
    """The chances of one table. Its `dirt` scales every rate of error."""

    def __init__(self, seed):
        super().__init__(seed)
        self.dirt = self.spread(0.03, 0.9)

    def spread(self, low, high):
        """As likely in any order of magnitude."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def hit(self, chance):
        return self.random() < chance

    def rate(self, most=1.0, in_share=0.7):
        """How often some error is made. Only this share of tables have it at all."""
        return self.uniform(0, most) * self.dirt * self.hit(in_share)

    def count(self, mean):
        """From 0 up, and geometric."""
        return int(self.expovariate(math.log1p(1 / mean))) if mean > 0 else 0

    def some(self, chances):
        """The keys that come up, each by its own chance."""
        return [name for name, chance in chances.items() if self.hit(chance)]

    def digits(self, count):
        return str(self.randrange(10 ** (count - 1), 10**count))

    def part_number(self):
        letters = "".join(self.choices("abcdefghkmnprstvx", k=self.randint(1, 4)))
        return letters + self.choice(["", "-"]) + self.digits(self.randint(2, 5))

    def vocabulary(self, fewest, most, skew=None):
        """A function that draws words, some far oftener than others."""
        size, first = 2 ** round(math.log2(self.spread(fewest, most))), self.randrange(100_000)
        totals = _zipf(size, skew or self.choice([0.6, 0.8, 1.0]))
        return lambda: _word(first + bisect.bisect(totals, self.random() * totals[-1]))

    def phrases(self, word, length):
        """A function that draws about so many words."""
        return lambda: " ".join(
            word() for _ in range(max(1, round(length * self.uniform(0.5, 1.5))))
        )

    def typo(self, text):
        if len(text) < 2:
            return text
        at = self.randrange(len(text))
        head, old, tail = text[:at], text[at], text[at + 1 :]
        new = self.choice("0123456789" if old.isdigit() else "abcdeilmnorstu")
        slips = new + tail, new + tail, tail, new + old + tail, tail[:1] + old + tail[1:]
        return head + self.choice(slips)

    def typist(self, care=1.0):
        """A function that makes typos at a rate of its own."""
        rate = self.rate(0.8, 0.8) / care

        def typed(text):
            for _ in range(self.count(rate * (0.7 + min(len(text), 90) / 30))):
                text = self.typo(text)
            return text

        return typed

    def writer(self, padding, looseness=1.0):
        """A function that drops, shortens, adds and moves words, at rates of its own."""
        dropped, shortened = self.rate(0.35 * looseness), self.rate(0.3, 0.4)
        added, moved, cut = self.rate(1.2 * looseness), self.rate(0.7, 0.3), self.rate(0.6, 0.3)

        def written(text, kept=""):
            """What is to be `kept` comes through whole."""
            words = text.split()
            if self.hit(cut):
                words = words[: self.randint(len(words) // 2 + 1, len(words) + 1)]
            words = [own for own in words if not self.hit(dropped)] or words[:1]
            words = [
                own[: self.choice([1, 3, 4])] if own.isalpha() and self.hit(shortened) else own
                for own in words
            ]
            words += kept.split()
            words += [padding() for _ in range(self.count(added * (1 + len(words) / 2)))]
            return " ".join(self.sample(words, len(words)) if self.hit(moved) else words)

        return written
