"""The service of a joined machine: its own palace, and beside it what others share on the server."""

import threading
from concurrent.futures import Future
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from palace.core import requests as ask
from palace.core.errors import NotAllowed, NotFound, NotSignedIn, PalaceError, ServerDown, UnknownName
from palace.core.report import Report
from palace.core.results import Erasure, Loss
from palace.core.team import Caller
from palace.core.text import counted
from palace.service import wire
from palace.service.combining import TEAM_READS, combined, for_one_palace, member_named
from palace.service.link import Link
from palace.service.local import LocalService
from palace.service.relay import Relay, invoke
from palace.workspace.workspace import Workspace

if TYPE_CHECKING:
    from palace.service.client import HttpService

NAMED = 10  # ids, in a warning

T = TypeVar("T")


class JoinedService(Relay):
    def __init__(self, space: Workspace, link: Link) -> None:
        self._space, self._link, self._own = space, link, LocalService(space)
        self._overdue: Future[Any] | None = None

    def close(self) -> None:
        self._own.close()
        if "_server" in self.__dict__:
            self._server.close()

    def call(self, name: str, request: Any, result: type[T]) -> T:
        member = member_named(request)
        answer: T
        if name not in TEAM_READS or member == self._link.member:
            answer = invoke(self._own, name, for_one_palace(request))
        elif member:
            answer = self._server.call(wire.SHARED + name, self._outgoing(request), result)
        elif name == "show":
            answer = self._show(request, result)
        else:
            answer = self._both(name, request, result)
        return answer

    def preview_forget(self, request: ask.Forgetting) -> Erasure:
        """The server may have what this machine lacks. An id reaches that; a filter only tells of it."""
        if request.ref:
            try:
                return self._own.preview_forget(request)
            except NotFound as not_here:
                try:
                    return self._preview_on_server(replace(request, ref=ask.Ref(request.ref.text)))
                except NotAllowed:
                    raise not_here from None
                except (ServerDown, NotSignedIn) as error:
                    raise type(error)(f"This machine's palace has no {request.ref.text!r}. {error}") from None
        try:
            erasure = self._own.preview_forget(request)
        except UnknownName:
            self._tell_of_the_rest(request, [])
            raise
        self._tell_of_the_rest(request, [*erasure.whole, *erasure.in_part])
        return erasure

    def forget(self, request: Erasure) -> None:
        from palace.service.membership import Membership

        self._own.forget(request)
        try:
            with closing(Membership(self._space, self._link)) as membership:
                membership.sync(Report())
        except PalaceError as error:
            self._space.warn(f"{error} The text is erased here. The next `palace sync` erases it on the server.")

    def _preview_on_server(self, request: ask.Forgetting) -> Erasure:
        self._server.call("caller", None, Caller)  # a server that hangs is given up on sooner
        return self._server.preview_forget(request)

    def _tell_of_the_rest(self, request: ask.Forgetting, going: list[Loss]) -> None:
        if self._space.config.syncing.keeps(request.wing, request.project):
            return  # its name stays here
        try:
            there = self._preview_on_server(request)
        except (UnknownName, NotAllowed):
            return
        except PalaceError as error:
            self._space.warn(f"{error} What only the server has is not listed, and stays there.")
            return
        ids = {loss.id for loss in going}
        if rest := [loss.id for loss in (*there.whole, *there.in_part) if loss.id not in ids]:
            remedy = (
                "Run `palace sync`, and forget again"
                if self._link.everything
                else "Forget each by its id, or all on the server's page or on a machine that joined with --all"
            )
            self._space.warn(
                f"This leaves {counted(len(rest), 'matching source')} that only the server has: "
                f"{', '.join(rest[:NAMED])}{', …' if len(rest) > NAMED else '.'} {remedy}."
            )

    def _show(self, request: ask.Show, result: type[T]) -> Any:
        try:
            return self._own.show(request)
        except NotFound:
            try:
                return self._server.call(f"{wire.SHARED}show", self._outgoing(request), result)
            except ServerDown as error:
                raise ServerDown(f"This machine's palace has no {request.ref.text!r}. {error}") from None

    def _both(self, name: str, request: Any, result: type[T]) -> Any:
        coming = self._ask(name, request, result)
        try:
            own = invoke(self._own, name, request)
        except UnknownName:
            if not (theirs := self._awaited(coming)):
                raise
            return theirs[0]
        return combined(request, [own, *theirs]) if (theirs := self._awaited(coming)) else own

    def _ask(self, name: str, request: Any, result: type[T]) -> Future[wire.Reply[T]]:
        """On a thread that no exit waits for."""
        coming: Future[wire.Reply[T]] = Future()
        if self._overdue and not self._overdue.done():  # so a program that keeps running waits only once
            coming.set_exception(ServerDown(self._slow))
            return coming

        def run() -> None:
            try:
                coming.set_result(self._server.reply(wire.SHARED + name, self._outgoing(request), result))
            except Exception as error:
                coming.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return coming

    def _awaited(self, coming: Future[wire.Reply[T]]) -> list[T]:
        """The server's result, or none. Trouble with it costs one warning, and never this machine's answer."""
        try:
            reply = coming.result(self._space.config.team_wait)
        except UnknownName:
            return []
        except TimeoutError:
            self._overdue, trouble = coming, self._slow
        except NotSignedIn as error:
            trouble = f"{error} `palace leave` ends this warning."
        except PalaceError as error:
            trouble = str(error)
        else:
            for warning in reply.warnings:
                self._space.warn(warning)
            return [reply.result]
        self._space.warn(f"{trouble} What others share is left out.")
        return []

    def _outgoing(self, request: Any) -> Any:
        """The working folder's path stays here, as do a query's secrets and the name of a project kept at home."""
        if isinstance(request, ask.Show):
            return replace(request, ref=ask.Ref(request.ref.text))
        if isinstance(request, ask.Search):
            from palace.ingest.scrub import scrub_text

            request = replace(request, query=scrub_text(request.query, self._space.config))
            kept = self._space.config.syncing.keeps(request.here.wing, request.here.name)
            return replace(request, here=ask.Project() if kept else replace(request.here, root=""))
        return request

    @property
    def _slow(self) -> str:
        return f"The server {self._link.url} is slow to answer."

    @cached_property
    def _server(self) -> "HttpService":
        from palace.service.client import HttpService

        return HttpService(self._link, self._space.warn)
