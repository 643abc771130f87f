"""The service of a thin client, which has no palace and no model. Nothing leaves it before it is redacted."""

from typing import Any, TypeVar

from msgspec.structs import replace

from palace.core import config
from palace.core import requests as ask
from palace.core.errors import UsageError, Warn
from palace.core.records import Fact
from palace.core.report import Report
from palace.core.results import Erasure, FactInfo, Found, Status, WakeUp, Written
from palace.exchange.outbox import Outbox
from palace.memory.writing import draft
from palace.service.client import HttpService
from palace.service.link import Link
from palace.service.relay import Relay

T = TypeVar("T")


class ThinService(Relay):
    def __init__(self, link: Link, warn: Warn) -> None:
        self._server, self._outbox = HttpService(link, warn), Outbox(link.url, link.token, warn)

    def close(self) -> None:
        self._server.close()
        self._outbox.close()

    def call(self, name: str, request: Any, result: type[T]) -> T:
        return self._server.call(name, request, result)

    def search(self, request: ask.Search) -> Found:
        request = replace(request, query=self._redacted(request.query))
        return super().search(replace(request, here=ask.Project()) if self._is_kept(request.here) else request)

    def wake_up(self, request: ask.Waking) -> WakeUp:
        if self._is_kept(request.here, request.project):
            return WakeUp(request.project or request.here.name, "The config keeps this project at home.", True)
        return super().wake_up(request)

    def status(self) -> Status:
        from palace.maintenance.status import with_runs

        return replace(with_runs(super().status(), self._outbox.home), path=self._server.link.url)

    def projects(self) -> dict[str, str]:
        """The server cannot know this machine's folders."""
        from palace.store import names

        with self._outbox.reading() as catalog:
            return names.projects_by_root(catalog)

    def note(self, request: ask.NewNote) -> Written:
        self._refuse_if_kept(request.here, request.project, request.wing)
        return super().note(replace(request, text=self._redacted(request.text)))

    def write_diary(self, request: ask.NewEntry) -> Written:
        self._refuse_if_kept(request.here, request.project, request.agent)
        return super().write_diary(replace(request, text=self._redacted(request.text)))

    def add_fact(self, request: ask.NewFact) -> FactInfo:
        self._refuse_if_kept(request.here, request.project)
        subject, predicate, value = self._redacted_fact(request.subject, request.predicate, request.object)
        return super().add_fact(replace(request, subject=subject, predicate=predicate, object=value))

    def end_fact(self, request: ask.FactEnding) -> list[FactInfo]:
        self._refuse_if_kept(request.here, request.project)
        words = request.words
        clean = self._redacted_fact(*words) if len(words) == 3 else tuple(map(self._redacted, words))
        return super().end_fact(replace(request, words=clean))

    def forget(self, request: Erasure) -> None:
        """The outbox may have a copy."""
        from palace.exchange import remote

        super().forget(request)
        if self._outbox.home.exists():
            remote.sync(self._outbox, self._server, "thin", Report())

    def _is_kept(self, here: ask.Project, project: str = "", wing: str = "") -> bool:
        settings = self._outbox.config
        named = settings.syncing.keeps(config.wing_name(project), project) if project else False
        by_wing = settings.syncing.keeps(wing, wing.removeprefix("wing_")) if wing else False
        return named or by_wing or settings.syncing.keeps(here.wing, here.name)

    def _refuse_if_kept(self, here: ask.Project, project: str, wing: str = "") -> None:
        if self._is_kept(here, project, wing):
            raise UsageError(
                "The config keeps that project or wing at home, and this machine has no palace to keep it in. "
                "Nothing was sent. Name another with --project."
            )

    def _redacted(self, text: str) -> str:
        from palace.ingest.scrub import scrub_text

        return scrub_text(text, self._outbox.config)

    def _redacted_fact(self, *parts: str) -> tuple[str, str, str]:
        from palace.ingest.scrub import scrub

        given = Fact(parts[0], parts[1], parts[2])
        fact = scrub(replace(draft("fact", ask.Project(), ""), fact=given), self._outbox.config).fact or given
        return fact.subject, fact.predicate, fact.object
