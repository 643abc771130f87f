"""What a front can ask of a palace. Each call takes at most one record and returns records, so it can cross a network.

No call reads a working folder, a home or the asker's time zone: the front has resolved those. Errors are those of
`core.errors`, and warnings go to the function that an implementation was made with.
`tests/service/test_contract.py` holds what every implementation must do.
"""

from typing import Protocol

from palace.core import requests as ask
from palace.core.results import (
    Erasure,
    FactInfo,
    Found,
    Holding,
    Result,
    SessionInfo,
    SessionRecap,
    Shown,
    Status,
    UsageTable,
    WakeUp,
    Written,
)


class Service(Protocol):
    def search(self, request: ask.Search) -> Found:
        """Best first. With a file among the filters the query may be empty, which gives the newest first."""

    def show(self, request: ask.Show) -> Shown: ...

    def sessions(self, request: ask.Listing) -> list[SessionInfo]:
        """Newest first, as are the next four."""

    def docs(self, request: ask.Listing) -> list[Result]: ...

    def recap(self, request: ask.Listing) -> list[SessionRecap]: ...

    def notes(self, request: ask.Listing) -> list[Written]: ...

    def diary(self, request: ask.Listing) -> list[Written]: ...

    def facts(self, request: ask.FactQuery) -> list[FactInfo]: ...

    def wake_up(self, request: ask.Waking) -> WakeUp: ...

    def usage(self, request: ask.UsageQuery) -> UsageTable: ...

    def status(self) -> Status: ...

    def inventory(self) -> list[Holding]:
        """The names that filters can take."""

    def projects(self) -> dict[str, str]:
        """The name that each project's root has been given, so that a front can name its working folder's."""

    def note(self, request: ask.NewNote) -> Written: ...

    def write_diary(self, request: ask.NewEntry) -> Written: ...

    def add_fact(self, request: ask.NewFact) -> FactInfo: ...

    def end_fact(self, request: ask.FactEnding) -> list[FactInfo]: ...

    def preview_forget(self, request: ask.Forgetting) -> Erasure:
        """It changes nothing."""

    def forget(self, request: Erasure) -> None:
        """Erase just what was previewed, whatever has been filed since."""

    def unforget(self, request: ask.Forgetting) -> None:
        """Lift the block with this label, so that its text may be filed again."""

    def close(self) -> None: ...
