"""The relative step for labelled items: nearer to a friend than to a foe."""

from ..._base.types import Floats
from ..jit import kernel
from ..linalg import cosine, dot, products
from .factored import stretch
from .full_matrix import AX, AZ
from .scalars import Scalars

_LEAST_GAP = 5e-7  # Added to each 1 − s, so that identical items divide by no zero.


@kernel
def _gap(A: Floats, x: Floats, z: Floats, work: Floats) -> tuple[float, float, float]:
    """xᵀAx, zᵀAz and 1 − s. Ax and Az are left in `work`."""
    products(A, x, z, work[AX], work[AZ])
    xx, zz = dot(x, work[AX]), dot(z, work[AZ])
    return xx, zz, 1 - cosine(xx, dot(x, work[AZ]), zz) + _LEAST_GAP


@kernel
def learn_triplet(state: Scalars, A: Floats, triplet: Floats, work: Floats) -> None:
    """Pull the friend and push the foe, harder as the foe is nearer than the friend."""
    item, friend, foe = triplet[0], triplet[1], triplet[2]
    foe_gap = _gap(A, item, foe, work)[2]
    xx, zz, gap = _gap(A, item, friend, work)
    strength = state.max_step / (1 + (foe_gap / gap) ** 3)
    if xx > 0 and zz > 0:
        stretch(A, work, xx, zz, 1 + _LEAST_GAP - gap, strength / gap)
    xx, zz, gap = _gap(A, item, foe, work)
    if xx > 0 and zz > 0:
        stretch(A, work, xx, zz, 1 + _LEAST_GAP - gap, -strength / gap)
