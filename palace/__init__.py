"""One local, private, searchable memory of coding agents' sessions and projects' docs.

Only the names in `__all__` are public.
"""

from typing import TYPE_CHECKING

from palace.core.errors import PalaceError
from palace.core.results import Hit

if TYPE_CHECKING:
    from palace.api import Palace

__all__ = ["Hit", "Palace", "PalaceError"]


def __getattr__(name: str) -> object:
    """Every command imports this package, and most of them need little of it."""
    if name != "Palace":
        raise AttributeError(f"module 'palace' has no attribute {name!r}")
    from palace.api import Palace

    return Palace
