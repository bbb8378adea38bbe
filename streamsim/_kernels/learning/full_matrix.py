"""A full matrix and its running average.

The iterate is constant between updates, so the average catches up only just before the next one.
Reading it changes nothing.
"""

from ..._base.types import Floats
from ..jit import kernel
from ..linalg import add_outers, blend, cosine, dot, forms, products, trace
from .scalars import NONE, UNIFORM, Scalars

ITERATE, AVERAGE, INVERSE = range(3)  # The layers of `matrices`.
X, Z, AX, AZ = range(4)  # The rows of `work`.

SHRINK_EVERY = 100
SHRINK = 0.01


@kernel
def measure(state: Scalars, matrices: Floats, work: Floats) -> tuple[float, float, float, float]:
    """Return xᵀAx, xᵀAz, zᵀAz and the averaged similarity. Ax and Az are left in `work`."""
    x, z, Ax, Az = work[X], work[Z], work[AX], work[AZ]
    products(matrices[ITERATE], x, z, Ax, Az)
    mean_xx, mean_xz, mean_zz = forms(matrices[AVERAGE], x, z)
    for j in range(matrices.shape[2], len(x)):  # Features never learned meet the identity.
        Ax[j], Az[j] = x[j], z[j]
        mean_xx += x[j] * x[j]
        mean_xz += x[j] * z[j]
        mean_zz += z[j] * z[j]
    xx, xz, zz = dot(x, Ax), dot(x, Az), dot(z, Az)
    old, new = state.stored_share, 1 - state.stored_share
    s = cosine(old * mean_xx + new * xx, old * mean_xz + new * xz, old * mean_zz + new * zz)
    return xx, xz, zz, s


@kernel
def advance_average(state: Scalars) -> None:
    """Take the iterate into the average once more."""
    state.averaged += 1
    if state.average == NONE:
        weight = 1.0
    elif state.average == UNIFORM:
        weight = 1 / state.averaged
    else:
        weight = max(3 / (state.averaged + 3), state.least_weight)
    state.stored_share *= 1 - weight


@kernel
def settle_average(state: Scalars, matrices: Floats) -> None:
    """Bring the stored average up to date, as is needed before the iterate changes."""
    if state.stored_share < 1:
        blend(matrices[AVERAGE], state.stored_share, matrices[ITERATE])
        state.stored_share = 1.0


@kernel
def move(A: Floats, a: float, g: Floats, b: float, h: Floats) -> float:
    """Add a·ggᵀ + b·hhᵀ, and rescale the trace to p. Return the factor that took."""
    c = len(A) / (trace(A) + a * dot(g, g) + b * dot(h, h))
    add_outers(A, a, g, b, h, c)
    return c


@kernel
def shrink(A: Floats, amount: float) -> None:
    """Move towards the identity, which forgets slowly and keeps every direction alive."""
    for i in range(len(A)):
        for j in range(i + 1):
            A[i, j] *= 1 - amount
        A[i, i] += amount
