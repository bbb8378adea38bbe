"""Kinds of fault that the command line tells from a bug."""

import warnings


class FormatError(ValueError):
    """Saved data that this version cannot open."""


class SettingsError(ValueError):
    """Settings that are out of range, don't go together, or contradict the saved ones."""


class DataWarning(UserWarning):
    """Input that was used, but perhaps not as its sender meant."""


def warn(message: str) -> None:
    """Python shows each message once, so none may vary from record to record."""
    warnings.warn(message, DataWarning, stacklevel=1)
