"""Taking records from several inputs in the order of their event times."""

from collections.abc import Sequence

import numpy as np

from streamsim._base.types import Floats
from streamsim._inputs.records import Part, event_times


def due_times(parts: Sequence[Part]) -> Floats:
    """When each of an input's records is due. One with no time is due at once.

    A record is due no later than the next two, so that a wrong date does not hold them back.
    """
    times = np.nan_to_num(event_times(parts), nan=-np.inf)
    padded = np.append(times, [np.inf, np.inf])
    due: Floats = np.minimum(times, np.minimum(padded[1:-1], padded[2:]))
    return due
