"""Named errors. Each message is a sentence with the cause and the remedy, fit to show as it is."""

from collections.abc import Callable

Warn = Callable[[str], None]


class PalaceError(Exception):
    """Something that palace could not do. Nothing stored was lost."""


class UsageError(PalaceError):
    """An argument that cannot be right."""


class UnknownName(UsageError):
    """A filter names a wing, room, project or agent that the reader has none of."""


class SourceError(PalaceError):
    """One store, session or file cannot be read. The others go on."""


class CatalogDamaged(PalaceError):
    """The catalog is missing, or fails SQLite's checks."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(
            f"The catalog {path} is corrupt ({cause}). Nothing was overwritten. "
            "Run `palace repair` to restore the newest good snapshot."
        )
        self.cause = cause


class IndexUnavailable(PalaceError):
    """The vector index is locked, or its server is down. Search scans the catalog instead."""


class IndexDamaged(IndexUnavailable):
    """The vector index cannot be trusted and has to be rebuilt."""
