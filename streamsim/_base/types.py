"""Type aliases that the whole package shares."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Array: TypeAlias = NDArray[Any]

Item: TypeAlias = Mapping[Any, Any] | Sequence[float] | Array
Pair: TypeAlias = Mapping[Any, Any] | Sequence[Item]

# What an object saves: JSON values and arrays, in nested dicts.
State: TypeAlias = dict[str, Any]
