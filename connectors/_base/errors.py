"""Failures that the command line reports in one line."""


class InputError(ValueError):
    """Bad usage or unusable input: exit status 2."""


class RunError(RuntimeError):
    """Any other failure with a known cause: exit status 1."""
