"""The scalars that a learner shares with its kernels, as one NumPy record."""

from typing import Any, TypeAlias

import numpy as np

AVERAGES = ("recent", "uniform", "none")
RECENT, UNIFORM, NONE = range(3)

# Derived from the constructor's arguments, and so never saved.
_SETTINGS = {
    "margin": float,
    "slack": float,
    "max_step": float,
    "threshold_rate": float,
    "least_weight": float,  # The floor that the half-life puts under the iterate's weight.
    "constant": float,  # The constant coordinate over √p, or 0 for none.
    "average": int,
    "standardise": bool,
    "finds_sparse": bool,  # It leaves sparse features out of that.
    "fits_margin": bool,
    "published": bool,
    "ranks": bool,  # A label's size is then the share of the largest step to take, and no weight.
}

# What learning changes, with its starting value.
LEARNED: dict[str, float] = {
    "seen": 0,
    "updates": 0,
    "b": 0.0,  # The threshold.
    "positive_rate": 0.5,
    "averaged": 0,  # How many iterates the average has taken in.
    "stored_share": 1.0,  # The average is this much of the stored one, and the rest iterate.
    "sigma": 1e-3,  # The shift in the projection's cached inverse.
    "rows": 0,  # Rows in use in the low-rank factors.
    "slope": 1.0,
    "intercept": 0.0,
    "h_ss": 0.0,  # The calibrator's Hessian.
    "h_s1": 0.0,
    "h_11": 0.0,
}

# What it changes only where a setting is "auto".
ADAPTED: dict[str, float] = {
    "bag_unit": 1.0,  # The unit of a feature that was never learned, or 0 to leave such ones out.
    "cosine_mean": 0.0,  # Of the recent pairs' plain cosines.
    "cosine_variance": 0.0,
}

_KINDS = {name: type(start) for name, start in (LEARNED | ADAPTED).items()}
DTYPE = np.dtype(list((_SETTINGS | _KINDS).items()), align=True)

Scalars: TypeAlias = Any  # One record of DTYPE; kernels reach its fields as attributes.
