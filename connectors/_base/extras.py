"""The optional libraries, which extras install."""

import importlib.util

from .errors import InputError


def require(module: str, extra: str, what: str) -> None:
    """Raise the error that names the extra, unless its module is there."""
    try:
        if importlib.util.find_spec(module):
            return
    except ModuleNotFoundError:  # Its parent is missing too.
        pass
    raise InputError(f'{what} needs an extra: pip install "streamsim[{extra}]"')
