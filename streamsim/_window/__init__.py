"""Recent items, and snapshots of them."""

from .._base.exports import lazy_exports

__getattr__ = lazy_exports(__name__, ["RSWindow"])[0]  # Format 1's pickles look for it here.
