"""Label spreading, by Gauss–Seidel sweeps."""

import numpy as np

from ..._base.types import Array, Floats, Ints
from ..jit import simd_kernel

_TOLERANCE = 1e-8


@simd_kernel
def spread_scores(starts: Array, columns: Array, weights: Floats, labels: Ints) -> Floats:
    """Solve F = Y + WF, for W in CSR form and the indicators Y of labels, where -1 is unknown.

    Scores only grow and nothing is subtracted, so the tiny ones far from any label are as exact as
    the rest. Conjugate gradients would leave them as noise.
    """
    scores = np.zeros((len(labels), labels.max() + 1))
    row = np.empty(scores.shape[1])
    settled = False
    while not settled:
        settled = True
        for i in range(len(labels)):
            for c in range(len(row)):
                row[c] = c == labels[i]
            for edge in range(starts[i], starts[i + 1]):
                weight, j = weights[edge], columns[edge]
                for c in range(len(row)):
                    row[c] += weight * scores[j, c]
            total = growth = 0.0
            for c in range(len(row)):
                total += row[c]
                growth += row[c] - scores[i, c]
                scores[i, c] = row[c]
            settled &= growth <= _TOLERANCE * total
    return scores
