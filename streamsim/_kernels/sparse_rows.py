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
def pair_products(starts: Array, columns: Array, values: Array, pairs: Ints, work: Array) -> Array:
    """The dot product of each pair of rows. `work` is a zero for each column, and is left so.

    It is quickest when pairs with the same first row come together.
    """
    products, held = np.zeros(len(pairs), np.float32), -1
    for i in range(len(pairs) + 1):
        first = pairs[i, 0] if i < len(pairs) else -1
        if first != held:
            for entry in range(starts[held], starts[held + 1] if held >= 0 else 0):
                work[columns[entry]] = 0
            for entry in range(starts[first], starts[first + 1] if first >= 0 else 0):
                work[columns[entry]] = values[entry]
            held = first
        if first >= 0:
            total = 0.0
            for entry in range(starts[pairs[i, 1]], starts[pairs[i, 1] + 1]):
                total += values[entry] * work[columns[entry]]
            products[i] = total
    return products
