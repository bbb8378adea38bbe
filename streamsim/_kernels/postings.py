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
    pool, spare, holders, logs, tokens, _ = lists
    for token in own:
        if not _make_room(pool, spare, holders[token], holders[token, LENGTH] + ZERO + 1):
            return False
    if not _make_room(pool, spare, tokens[item], len(own)):
        return False
    tokens[item, LENGTH] = len(own)
    for i, token in enumerate(own):
        pool[tokens[item, START] + i] = token
        at = holders[token, START] + holders[token, LENGTH]
        while at > holders[token, START] and pool[at - 1] > item:
            pool[at], at = pool[at - 1], at - 1
        pool[at] = item
        holders[token, LENGTH] += 1
        logs[token] = np.log1p(holders[token, LENGTH])
    return True


@kernel
def remove(lists: Lists, item: int) -> None:
    pool, spare, holders, logs, tokens, _ = lists
    for token in pool[tokens[item, START] : tokens[item, START] + tokens[item, LENGTH]]:
        holders[token, LENGTH] -= 1
        logs[token] = np.log1p(holders[token, LENGTH])
        at = holders[token, START] + holders[token, LENGTH]
        carried = pool[at]
        while carried != item:
            at -= 1
            carried, pool[at] = pool[at], carried
    _give_up(pool, spare, tokens[item])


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
