"""Lists of the items that hold each token, and a search among them.

Each token's holders and each item's tokens are a run in one pool, in order. A run's room is a power
of two. One that is given up joins a chain of spare runs of its size.
"""

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Ints
from .jit import ZERO, kernel
from .top_k import offer

START, LENGTH, POWER = range(3)  # The columns of a table of runs.
USED = 0  # In `spare`: how much of the pool. The others are the first spare run of each power.


class Lists(NamedTuple):
    pool: Array
    spare: Ints
    holders: Array  # A run for each token,
    logs: Array  # and the logarithm of one more than its length.
    tokens: Array  # A run for each item,
    totals: Array  # and a zero, which a search borrows.


@kernel
def _give_up(pool: Array, spare: Ints, run: Array) -> None:
    if run[POWER]:
        pool[run[START]], spare[run[POWER]] = spare[run[POWER]], run[START]
    run[:] = 0


@kernel
def _make_room(pool: Array, spare: Ints, run: Array, wanted: int) -> bool:
    """False if the pool is too small."""
    power, length = max(1, run[POWER]), run[LENGTH]
    while 1 << power < wanted:
        power += 1
    if power == run[POWER]:
        return True
    start = spare[power] if spare[power] else spare[USED]
    if spare[power]:
        spare[power] = pool[start]
    elif start + (1 << power) <= len(pool):
        spare[USED] += 1 << power
    else:
        return False
    for i in range(length):
        pool[start + i] = pool[run[START] + i]
    _give_up(pool, spare, run)
    run[START], run[LENGTH], run[POWER] = start, length, power
    return True


@kernel
def add(lists: Lists, item: int, own: Array) -> bool:
    """False if the pool is too small, and then nothing is added."""
    pool, spare, holders, _, tokens, _ = lists
    for token in own:
        if not _make_room(pool, spare, holders[token], holders[token, LENGTH] + ZERO + 1):
            return False
    if not _make_room(pool, spare, tokens[item], len(own)):
        return False
    tokens[item, LENGTH] = len(own)
    for i, token in enumerate(own):
        pool[tokens[item, START] + i] = token
        _insert(lists, token, item)
    return True


@kernel
def _place(held: Array, item: int) -> int:
    """Of an item among holders, or where it would go."""
    low, high = ZERO, len(held)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if held[middle] < item else (low, middle)
    return int(low)


@kernel
def _held(pool: Array, run: Array) -> Array:
    return pool[run[START] : run[START] + run[LENGTH]]


@kernel
def _insert(lists: Lists, token: int, item: int) -> None:
    """There must be room."""
    run = lists.holders[token]
    place = _place(_held(lists.pool, run), item)
    run[LENGTH] += 1
    lists.logs[token], later = np.log1p(run[LENGTH]), _held(lists.pool, run)[place:]
    for i in range(len(later) - 1, 0, -1):
        later[i] = later[i - 1]
    later[0] = item


@kernel
def _delete(lists: Lists, token: int, item: int) -> None:
    run = lists.holders[token]
    held = _held(lists.pool, run)
    later = held[_place(held, item) :]
    for i in range(len(later) - 1):
        later[i] = later[i + 1]
    run[LENGTH] -= 1
    lists.logs[token] = np.log1p(run[LENGTH])


@kernel
def remove(lists: Lists, item: int) -> None:
    for token in _held(lists.pool, lists.tokens[item]):
        _delete(lists, token, item)
    _give_up(lists.pool, lists.spare, lists.tokens[item])


@kernel
def replace(lists: Lists, item: int, last: int) -> None:
    """A token that both items hold, as the commonest are, only loses the end of its list."""
    pool, spare, holders, _, tokens, _ = lists
    for token in _held(pool, tokens[item]):
        if _held(pool, holders[token])[-1] != last:
            _delete(lists, token, item)
    for token in _held(pool, tokens[last]):
        held = _held(pool, holders[token])
        is_shared = held[_place(held, item)] == item
        _delete(lists, token, last)
        if not is_shared:
            _insert(lists, token, item)
    _give_up(pool, spare, tokens[item])
    for column in range(3):
        tokens[item, column], tokens[last, column] = tokens[last, column], 0


@kernel
def _most_shared(lists: Lists, query: Array, most: float, reach: int, k: int) -> Ints:
    """The k items with the most of a query's rarest tokens, for their size."""
    pool, _, holders, logs, tokens, totals = lists
    lengths, touched, count = np.zeros(len(query), np.int64), np.zeros(2 * reach, np.int64), 0
    for i, token in enumerate(query):
        lengths[i] = holders[token, LENGTH]
    while count < reach:
        rarest = -1
        for i, length in enumerate(lengths):
            if length and (rarest < 0 or length < lengths[rarest]):
                rarest = i
        if rarest < 0:
            break
        token, end = query[rarest], holders[query[rarest], START] + lengths[rarest]
        for item in pool[end - min(lengths[rarest], reach) : end]:
            totals[item] += (most - logs[token]) ** 2
            touched[count], count = item, count + 1
        lengths[rarest] = 0
    scores, best, found = np.zeros(k), np.zeros(k, np.int64), 0
    for item in touched[:count]:
        if totals[item]:
            score = -(np.float64(totals[item]) ** 2) / tokens[item, LENGTH]
            if score <= scores[-1]:
                offer(scores, best, score, item)
            totals[item], found = 0, found + 1
    return best[: min(found, k)]


@kernel
def nearest(lists: Lists, query: Array, most: float, reach: int, k: int) -> Ints:
    """About k items, by their TF-IDF cosine with a query. A rarity is `most` less a logarithm."""
    pool, _, _, logs, tokens, _ = lists
    items = _most_shared(lists, query, most, reach, k)
    scores, best = np.ones(len(items)), np.zeros(len(items), np.int64)
    for token in query:  # The sign marks the query's tokens, for now.
        logs[token] = -logs[token]
    for item in items:
        shared, squares = 0.0, 0.0
        for token in pool[tokens[item, START] : tokens[item, START] + tokens[item, LENGTH]]:
            square = (most - abs(logs[token])) ** 2
            shared, squares = shared + square * (logs[token] < 0), squares + square
        offer(scores, best, -shared / np.sqrt(squares), item)
    for token in query:
        logs[token] = abs(logs[token])
    return best
