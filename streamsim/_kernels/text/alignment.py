"""Word alignment: which words of two records answer to each other, and which are left over."""

import numpy as np

from ..._base.types import Array, Ints
from ..jit import ZERO, kernel, uncounted_kernel
from .tables import TOKEN_SLOTS
from .tokens import mix

WORD = np.dtype(
    [("start", "i8"), ("key", "i4"), ("weight", "f4"), ("length", "i4"), ("digits", "i4")],
    align=True,
)
# The figures of an alignment. Each but the last two is given for both sides, the lesser first.
FIGURES = (
    *("share found in the field",) * 2,
    *("share found anywhere",) * 2,
    *("rarest word not found",) * 2,
    *("weight not found",) * 2,
    *("numbers not found",) * 2,
    *("first words not found",) * 2,  # A given name, a house's number or a brand, as a rule.
    "weight found",
    "rarest code found",
)
_COUNT = len(FIGURES)
_SUMS = 7  # Those of one side:
_TOTAL, _IN_FIELD, _ANYWHERE, _RAREST_LEFT, _NUMBERS_LEFT, _FIRSTS_LEFT, _CODE = range(_SUMS)
_TYPO, _SHORTENED, _INITIAL = 0.8, 0.7, 0.5  # The credit for a word that is not found as it is.
_MOST_WORDS, _MOST_TRIED = 64, 900  # In a cell, and pairs of words that are tried for likeness.
_IDEOGRAPHS = 0x2E80  # From here on, each character is a word.


@kernel
def _add_word(words: Array, count: int, letters: Array, start: int, stop: int, digits: int) -> int:
    while digits == stop - start > 1 and letters[start] == 48:
        start, digits = start + 1, digits - 1
    key = ZERO
    for j in range(start, stop):
        key = mix(key + 1, letters[j])
    word = words[count]
    word.start, word.length, word.digits, word.key = start, stop - start, digits, key % TOKEN_SLOTS
    return count + 1


@kernel
def split(characters: Array, starts: Ints) -> tuple[Array, Array, Ints]:
    """The letters and the words of some folded cells, and three bounds in those words for each.

    Between the first two are its words. Then come the numbers within them, such as 64 in 64gb.
    """
    letters, words = np.empty(len(characters), np.uint16), np.zeros(2 * len(characters), WORD)
    bounds, size, count = np.empty((len(starts) - 1, 3), np.int64), ZERO, ZERO
    for cell in range(len(bounds)):
        bounds[cell, 0], first, digits = count, size, ZERO
        for i in range(starts[cell], starts[cell + 1] + 1):
            c = characters[i] if i < starts[cell + 1] else 32
            is_letter = c > 127 or 97 <= c <= 122 or 48 <= c <= 57
            ends = size > first and (not is_letter or max(c, letters[size - 1]) >= _IDEOGRAPHS)
            if ends and c != 39:  # An apostrophe ends no word.
                count = _add_word(words, count, letters, first, size, digits)
                first, digits = size, 0
                if count - bounds[cell, 0] == _MOST_WORDS:
                    break
            if is_letter:
                letters[size], size, digits = c, size + 1, digits + (c <= 57)
        bounds[cell, 1] = count
        for word in words[bounds[cell, 0] : count]:
            first, stop = word.start, word.start + word.length
            for j in range(first, stop + 1 if 0 < word.digits < word.length else first):
                if j == stop or letters[j] > 57:
                    if j > first and count - bounds[cell, 1] < _MOST_WORDS:
                        count = _add_word(words, count, letters, first, j, j - first)
                    first = j + 1
        bounds[cell, 2] = count
    return letters[:size], words[:count], bounds


@uncounted_kernel
def _likeness(letters: Array, a: int, short: int, b: int, long: int, has_digits: bool) -> float:
    """The credit for two words that differ. They start at `a` and `b`, and `a` is no longer."""
    head = tail = 0
    while head < short and letters[a + head] == letters[b + head]:
        head += 1
    while tail < short - head and letters[a + short - 1 - tail] == letters[b + long - 1 - tail]:
        tail += 1
    if has_digits:
        return _SHORTENED if short >= 4 and short in (head, tail) else 0.0
    differing = long - head - tail
    is_swap = differing == 2 and short == long and letters[a + head] == letters[b + head + 1]
    if long >= 4 and (differing <= 1 + long // 8 or is_swap):
        return _TYPO
    if head and (head == short or short <= 4):  # As ltd is of limited.
        for j in range(b + head, b + long):
            head += head < short and letters[j] == letters[a + head]
        if head == short:
            return _INITIAL if short == 1 else _SHORTENED
    return 0.0


@uncounted_kernel
def _give_credit(
    letters: Array, words: Array, ours: Ints, theirs: Ints, credit: Array, side: int
) -> None:
    """To words that are alike, and to one of ours that is several of theirs, or their initials.

    `credit` has a row for each side's words.
    """
    for i in range(ours[1] - ours[0]):
        word = words[ours[0] + i]
        for j in range(theirs[1] - theirs[0] if credit[side, i] < 1 else 0):
            other, found, spanned = words[theirs[0] + j], 0.0, 1
            if word.length <= other.length and credit[1 - side, j] < 1:
                has_digits = word.digits + other.digits > 0
                found = _likeness(
                    letters, word.start, word.length, other.start, other.length, has_digits
                )
            if word.length > 1 and letters[word.start] == letters[other.start]:
                joined = initials = True
                for k in range(1, word.length):
                    at = theirs[0] + j + k
                    initials &= (
                        at < theirs[1] and letters[words[at].start] == letters[word.start + k]
                    )
                    at = other.start + k
                    joined &= at < len(letters) and letters[at] == letters[word.start + k]
                if initials:
                    found, spanned = _SHORTENED, word.length
                for k in range(theirs[0] + j + 1, theirs[1] if joined else 0):
                    if words[k].start + words[k].length == other.start + word.length:
                        found, spanned = 1.0, k + 1 - theirs[0] - j
            credit[side, i] = max(credit[side, i], found)
            for k in range(j, j + spanned):
                credit[1 - side, k] = max(credit[1 - side, k], found)


@uncounted_kernel
def _has(keys: Array, start: int, stop: int, key: int) -> bool:
    found = False
    for own in keys[start:stop]:
        found |= own == key
    return found


@uncounted_kernel
def _write(sums: Array, figures: Array) -> None:
    """The figures, from 0 to 255, of both sides' sums."""
    for side in range(2):
        own = sums[side]
        total, left = own[_TOTAL] + 1e-6, own[_TOTAL] - own[_ANYWHERE]
        figures[side] = 255 * own[_IN_FIELD] / total
        figures[2 + side] = 255 * own[_ANYWHERE] / total
        figures[4 + side], figures[6 + side] = 255 * own[_RAREST_LEFT], 255 * left / (left + 1.5)
        figures[8 + side] = 255 * own[_NUMBERS_LEFT] / (own[_NUMBERS_LEFT] + 1)
        figures[10 + side] = 255 * own[_FIRSTS_LEFT] / (own[_FIRSTS_LEFT] + 1)
    for j in range(0, 12, 2):
        if figures[j] > figures[j + 1]:
            figures[j], figures[j + 1] = figures[j + 1], figures[j]
    found = min(sums[0, _ANYWHERE], sums[1, _ANYWHERE])
    figures[12], figures[13] = 255 * found / (found + 2), 255 * max(sums[0, _CODE], sums[1, _CODE])


def align(letters: Array, words: Array, bounds: Ints, cells: Array, pairs: Ints) -> Array:
    """Fields × pairs × figures. After the fields comes the whole record.

    `cells` has a row for each record, with each field's place in `bounds`.
    """
    fields = cells.shape[1]
    figures = np.zeros((fields + 1, len(pairs), _COUNT), np.uint8)
    keys = np.empty((2, 2 * _MOST_WORDS * fields), np.int32)
    firsts, credit = np.zeros((2, fields + 1), np.int64), np.empty((2, 2 * _MOST_WORDS), np.float32)
    scratch = keys, firsts, credit, np.empty((2, _SUMS)), np.empty((2, _SUMS))
    _align(letters, words, bounds, cells, pairs, scratch, figures)
    return figures


@uncounted_kernel
def _align(
    letters: Array,
    words: Array,
    bounds: Ints,
    cells: Array,
    pairs: Ints,
    scratch: tuple[Array, ...],
    figures: Array,
) -> None:
    fields, (keys, firsts, credit, sums, whole) = cells.shape[1], scratch
    for n in range(len(pairs)):
        for side in range(2):
            for field in range(fields):
                own, at = bounds[cells[pairs[n, side], field]], firsts[side, field]
                for i in range(own[2] - own[0]):
                    keys[side, at + i] = words[own[0] + i].key
                firsts[side, field + 1] = at + own[2] - own[0]
        whole[:] = 0
        for field in range(fields):
            a, b = bounds[cells[pairs[n, 0], field]], bounds[cells[pairs[n, 1], field]]
            sums[:], unfound = 0, 0
            for side in range(2):
                theirs = keys[1 - side]
                start = firsts[1 - side, field]
                stop = firsts[1 - side, field + 1]
                for i in range(firsts[side, field + 1] - firsts[side, field]):
                    credit[side, i] = _has(theirs, start, stop, keys[side, firsts[side, field] + i])
                    unfound += credit[side, i] == 0
            if unfound and 0 < (a[1] - a[0]) * (b[1] - b[0]) <= _MOST_TRIED:
                _give_credit(letters, words, a, b, credit, ZERO)
                _give_credit(letters, words, b, a, credit, ZERO + 1)
            for side in range(2):
                own, theirs = (a, b) if side == 0 else (b, a)
                for i in range(own[2] - own[0]):
                    word, found = words[own[0] + i], credit[side, i]
                    is_number = word.digits == word.length
                    weight = word.weight * (own[0] + i < own[1])
                    sums[side, _IN_FIELD] += weight * found
                    may_be_elsewhere = found < 1 and word.length > 2
                    if may_be_elsewhere and _has(
                        keys[1 - side], ZERO, firsts[1 - side, -1], word.key
                    ):
                        found = 1
                    sums[side, _TOTAL] += weight
                    sums[side, _ANYWHERE] += weight * found
                    if theirs[1] > theirs[0]:
                        sums[side, _NUMBERS_LEFT] += is_number and not found
                        sums[side, _FIRSTS_LEFT] += (i == 0) * (1 - found)
                    sums[side, _RAREST_LEFT] = max(sums[side, _RAREST_LEFT], weight * (1 - found))
                    sums[side, _CODE] = max(sums[side, _CODE], weight * found * (word.digits > 0))
                for j in range(_SUMS):
                    is_most = j in (_RAREST_LEFT, _CODE)
                    both = whole[side, j], sums[side, j]
                    whole[side, j] = max(both) if is_most else both[0] + both[1]
            _write(sums, figures[field, n])
        _write(whole, figures[fields, n])
