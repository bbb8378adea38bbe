"""Marking where two cells differ."""

import re
from collections.abc import Iterator

from rapidfuzz import distance, fuzz, process

_WORDS = re.compile(r"(\w+)").split
_LONGEST = 3000  # Characters that are shown.
_TYPO = 70  # The least likeness, out of 100, of two words that are compared letter by letter.


def marked(text: str, other: str) -> Iterator[tuple[str, bool]]:
    """The parts of a text, and whether each is lacking in the other. Case and order don't count."""
    parts, theirs = _WORDS(text[:_LONGEST]), _WORDS(other[:_LONGEST].lower())[1::2]
    spare = sorted(set(theirs) - {word.lower() for word in parts})
    for place, part in enumerate(parts):
        word = part.lower()
        if place % 2 == 0 or not theirs or word in theirs:
            yield part, False
        elif len(word) == len(part) and (
            twin := process.extractOne(word, spare, scorer=fuzz.ratio, score_cutoff=_TYPO)
        ):
            edits = distance.Levenshtein.opcodes(word, twin[0])
            spans = [(part[own.src_start : own.src_end], own.tag != "equal") for own in edits]
            yield from (own for own in spans if own[0])
        else:
            yield part, True
    if len(text) > _LONGEST:
        yield "…", text != other
