"""Taking records from several inputs in the order of their event times."""

import math
from collections.abc import Sequence
from itertools import islice

from streamsim._inputs.records import Record

_AHEAD = 3  # One record dated far ahead must not hold back those behind it.


def due(records: Sequence[Record | str]) -> float:
    """When the first of an input's records is due. One with no time is due at once."""
    times = (getattr(record, "time", None) for record in islice(records, _AHEAD))
    return min(-math.inf if time is None else time for time in times)
