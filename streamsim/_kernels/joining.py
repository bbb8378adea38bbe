"""Joining records into groups, along scored pairs."""

import numpy as np

from .._base.types import Array, Ints
from .jit import kernel


@kernel
def join(
    group: Ints,
    links: Ints,
    starts: Array,
    others: Array,
    scores: Array,
    cut: float,
    marks: Array,
    mixed: int,
) -> None:
    """Follow links in order, and join two groups if the mean score between them is over `cut`.

    Each record's group is named by one of its members. The scores are a symmetric sparse matrix.
    Two groups stay apart if both have one of the `marks`, and those differ or are `mixed`.
    """
    size, following = np.zeros(len(group), np.int64), np.arange(len(group))  # A ring of members.
    for record in range(len(group)):
        own = group[record]
        size[own] += 1
        if record != own:
            following[record], following[own] = following[own], record
    refused_by, refused_at = np.full(len(group), -1), np.zeros(len(group), np.int64)
    for i in range(len(links)):
        small, large = group[links[i, 0]], group[links[i, 1]]
        if size[small] > size[large]:
            small, large = large, small
        together = size[small] + size[large]
        if small == large or (refused_by[small] == large and refused_at[small] == together):
            continue
        total, count, member = 0.0, 0, small
        for rule in range(marks.shape[1]):
            ours, theirs = marks[small, rule], marks[large, rule]
            if ours and theirs and (ours != theirs or ours == mixed):
                total = -np.inf
        for _ in range(size[small]):
            for entry in range(starts[member], starts[member + 1]):
                if group[others[entry]] == large:
                    total, count = total + scores[entry], count + 1
            member = following[member]
        if total > cut * count:
            for _ in range(size[small]):
                group[member], member = large, following[member]
            following[small], following[large] = following[large], following[small]
            size[large] = together
            for rule in range(marks.shape[1]):
                marks[large, rule] |= marks[small, rule]
        else:
            refused_by[small], refused_at[small] = large, together
