"""Long texts, made shorter without losing any one part of them."""

import re
import zlib

LONG = 10_000  # Characters in all of an item's fields. Past that, a field keeps each word once,
LONGEST = 50_000  # and past this, a sample of its words.
_WORDS = re.compile(r"\S{1,100}").findall  # Some scripts have no spaces.


def condensed(fields: dict[str, str]) -> dict[str, str]:
    """A token counts once however often it comes, so leaving out repeats changes next to nothing.

    Where that is not enough, the longest fields are the ones that are sampled.
    """
    if sum(map(len, fields.values())) <= LONG:
        return fields
    shorter, room = {}, LONGEST
    for rank, name in enumerate(sorted(fields, key=lambda name: (len(fields[name]), name))):
        text, share = fields[name], room // (len(fields) - rank)
        is_short = len(text) <= min(share, LONG // len(fields))
        shorter[name] = text if is_short else _distinct_words(text, share)
        room -= len(shorter[name])
    return shorter


def _distinct_words(text: str, room: int) -> str:
    """Words are sampled by their checksums, so that two texts keep the same ones."""
    words = dict.fromkeys(_WORDS(text))
    excess = sum(map(len, words)) + len(words) - 1 - room
    for word in sorted(words, key=_checksum) if excess > 0 else ():
        del words[word]
        if (excess := excess - len(word) - 1) <= 0:
            break
    return " ".join(words)


def _checksum(word: str) -> int:
    return zlib.crc32(word.casefold().encode("utf-8", "surrogatepass"))
