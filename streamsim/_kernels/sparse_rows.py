"""Products of the rows of a sparse matrix."""

import numpy as np

from .._base.types import Array, Floats, Ints
from .jit import kernel, threaded_kernel


@kernel
def row_products(starts: Array, columns: Array, values: Array, rows: Array, x: Array) -> Floats:
    """Some rows, times x."""
    products = np.zeros(len(rows))
    for i, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            products[i] += values[entry] * x[columns[entry]]
    return products


@threaded_kernel
def pair_products(starts: Array, columns: Array, values: Array, pairs: Ints) -> Array:
    """The dot product of each pair of rows. The columns of each row are in order."""
    products = np.zeros(len(pairs), np.float32)
    for n in range(len(pairs)):
        i, j, total = starts[pairs[n, 0]], starts[pairs[n, 1]], 0.0
        i_end, j_end = starts[pairs[n, 0] + 1], starts[pairs[n, 1] + 1]
        while i < i_end and j < j_end:
            ours, theirs = columns[i], columns[j]
            total += values[i] * values[j] * (ours == theirs)
            i, j = i + (ours <= theirs), j + (theirs <= ours)
        products[n] = total
    return products
