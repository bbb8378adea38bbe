"""Vector and symmetric-matrix primitives.

A symmetric matrix is held in its lower triangle alone. That halves the memory traffic, and
rounding can never make it asymmetric. The loops over a matrix keep to its precision.
"""

import math

import numpy as np

from .._base.types import Array, Floats
from .jit import kernel, simd_kernel


@simd_kernel
def dot(x: Floats, z: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * z[j]
    return total


@simd_kernel
def add_scaled(out: Floats, c: float, x: Floats) -> None:
    """out += c·x"""
    for j in range(len(out)):
        out[j] += c * x[j]


@simd_kernel
def combine(out: Floats, a: float, x: Floats, b: float, z: Floats) -> None:
    """out = a·x + b·z"""
    for j in range(len(out)):
        out[j] = a * x[j] + b * z[j]


@kernel
def normalise(x: Floats) -> None:
    """Bring x to length 1, at any finite scale. A zero vector stays zero."""
    square = dot(x, x)
    if not 1e-200 < square < 1e200:
        largest = 0.0
        for value in x:
            largest = max(largest, abs(value))
        if largest == 0:
            return
        for j in range(len(x)):
            x[j] /= largest
        square = dot(x, x)
    factor = 1 / math.sqrt(square)
    for j in range(len(x)):
        x[j] *= factor


@kernel
def cosine(xx: float, xz: float, zz: float) -> float:
    """The cosine from three inner products; 0 where either side has no length."""
    if not (0 < xx < math.inf and 0 < zz < math.inf):
        return 0.0
    return min(1.0, max(-1.0, xz / (math.sqrt(xx) * math.sqrt(zz))))


@simd_kernel
def product(S: Floats, x: Floats, Sx: Floats) -> None:
    for i in range(len(S)):
        xi, total = x[i], 0.0
        for j in range(i):
            total += S[i, j] * x[j]
            Sx[j] += S[i, j] * xi
        Sx[i] = total + S[i, i] * xi


@simd_kernel
def products(S: Floats, x: Floats, z: Floats, Sx: Floats, Sz: Floats) -> None:
    """Sx and Sz, in one pass over S."""
    for i in range(len(S)):
        xi, zi, x_total, z_total = x[i], z[i], S.dtype.type(0), S.dtype.type(0)
        for j in range(i):
            entry = S[i, j]
            x_total += entry * x[j]
            z_total += entry * z[j]
            Sx[j] += entry * xi
            Sz[j] += entry * zi
        Sx[i] = x_total + S[i, i] * xi
        Sz[i] = z_total + S[i, i] * zi


@simd_kernel
def forms(S: Floats, x: Floats, z: Floats) -> tuple[float, float, float]:
    """xᵀSx, xᵀSz and zᵀSz."""
    xx = xz = zz = 0.0
    for i in range(len(S)):
        half = S.dtype.type(0.5)
        x_half, z_half = half * S[i, i] * x[i], half * S[i, i] * z[i]
        for j in range(i):
            x_half += S[i, j] * x[j]
            z_half += S[i, j] * z[j]
        xx += 2 * x[i] * x_half
        xz += x[i] * z_half + z[i] * x_half
        zz += 2 * z[i] * z_half
    return xx, xz, zz


@simd_kernel
def add_outers(S: Floats, a: float, g: Floats, b: float, h: Floats, c: float) -> None:
    """S = c·(S + a·ggᵀ + b·hhᵀ)"""
    for i in range(len(S)):
        gi, hi, scale = S.dtype.type(c * a * g[i]), S.dtype.type(c * b * h[i]), S.dtype.type(c)
        for j in range(i + 1):
            S[i, j] = scale * S[i, j] + gi * g[j] + hi * h[j]


@simd_kernel
def blend(S: Floats, keep: float, other: Floats) -> None:
    """S = keep·S + (1 − keep)·other"""
    own, rest = S.dtype.type(keep), S.dtype.type(1 - keep)
    for i in range(len(S)):
        for j in range(i + 1):
            S[i, j] = own * S[i, j] + rest * other[i, j]


@kernel
def trace(S: Floats) -> float:
    total = 0.0
    for i in range(len(S)):
        total += S[i, i]
    return total


@kernel
def unfold(S: Floats) -> Floats:
    """Both triangles, in a new array."""
    full = np.empty(S.shape)
    for i in range(len(S)):
        for j in range(i + 1):
            full[i, j] = full[j, i] = S[i, j]
    return full


@kernel
def fold(full: Array, S: Floats) -> None:
    """Store the symmetric part of `full` in S."""
    for i in range(len(S)):
        for j in range(i + 1):
            S[i, j] = 0.5 * (full[i, j] + full[j, i])
