"""Kinds of ValueError that the command line tells from a bug."""


class FormatError(ValueError):
    """Saved data that this version cannot open."""


class SettingsError(ValueError):
    """Settings that are out of range, don't go together, or contradict the saved ones."""
