"""Kinds of fault that the command line tells from a bug."""

import warnings
from typing import Any

_SHOWN: dict[Any, Any] = {}


class FormatError(ValueError):
    """Saved data that this version cannot open."""


class SettingsError(ValueError):
    """Settings that are out of range, don't go together, or contradict the saved ones."""


class DataWarning(UserWarning):
    """Input that was used, but perhaps not as its sender meant."""


def warn(message: str) -> None:
    """Python shows each message once, and remembers it: so there is a bound on how many."""
    if len(_SHOWN) < 1000:
        warnings.warn_explicit(message, DataWarning, "streamsim", 0, "streamsim", _SHOWN)
