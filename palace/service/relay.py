"""A service that hands every call on by its name: over HTTP, past a check, or to several palaces."""

from abc import ABC, abstractmethod
from types import NoneType
from typing import Any, TypeVar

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

T = TypeVar("T")


def invoke(target: object, name: str, request: object) -> Any:
    """A call takes one record, or none."""
    method = getattr(target, name)
    return method() if request is None else method(request)


class Relay(ABC):
    @abstractmethod
    def call(self, name: str, request: Any, result: type[T]) -> T: ...

    @abstractmethod
    def close(self) -> None: ...

    def search(self, request: ask.Search) -> Found:
        return self.call("search", request, Found)

    def show(self, request: ask.Show) -> Shown:
        return self.call("show", request, Shown)

    def sessions(self, request: ask.Listing) -> list[SessionInfo]:
        return self.call("sessions", request, list[SessionInfo])

    def docs(self, request: ask.Listing) -> list[Result]:
        return self.call("docs", request, list[Result])

    def recap(self, request: ask.Listing) -> list[SessionRecap]:
        return self.call("recap", request, list[SessionRecap])

    def notes(self, request: ask.Listing) -> list[Written]:
        return self.call("notes", request, list[Written])

    def diary(self, request: ask.Listing) -> list[Written]:
        return self.call("diary", request, list[Written])

    def facts(self, request: ask.FactQuery) -> list[FactInfo]:
        return self.call("facts", request, list[FactInfo])

    def wake_up(self, request: ask.Waking) -> WakeUp:
        return self.call("wake_up", request, WakeUp)

    def usage(self, request: ask.UsageQuery) -> UsageTable:
        return self.call("usage", request, UsageTable)

    def status(self) -> Status:
        return self.call("status", None, Status)

    def inventory(self) -> list[Holding]:
        return self.call("inventory", None, list[Holding])

    def projects(self) -> dict[str, str]:
        return self.call("projects", None, dict[str, str])

    def note(self, request: ask.NewNote) -> Written:
        return self.call("note", request, Written)

    def write_diary(self, request: ask.NewEntry) -> Written:
        return self.call("write_diary", request, Written)

    def add_fact(self, request: ask.NewFact) -> FactInfo:
        return self.call("add_fact", request, FactInfo)

    def end_fact(self, request: ask.FactEnding) -> list[FactInfo]:
        return self.call("end_fact", request, list[FactInfo])

    def preview_forget(self, request: ask.Forgetting) -> Erasure:
        return self.call("preview_forget", request, Erasure)

    def forget(self, request: Erasure) -> None:
        self.call("forget", request, NoneType)

    def unforget(self, request: ask.Forgetting) -> None:
        self.call("unforget", request, NoneType)
