"""What the shell offers for an option's value."""

from collections.abc import Callable

from palace.core.errors import PalaceError


def names(column: str) -> Callable[[], list[str]]:
    """The palace's own. Some shells expand what they are offered, so only plain words are given."""

    def offer() -> list[str]:
        from palace.api import Palace

        try:
            with Palace(warn=lambda _: None) as palace:
                found = {getattr(holding, column) for holding in palace.inventory()}
        except PalaceError:
            return []
        return sorted(name for name in found if name and all(char.isalnum() or char in "._-" for char in name))

    return offer
