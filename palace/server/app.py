"""The server's routes: the API, MCP over streamable HTTP, and the page."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from palace.api import Palace
from palace.core import limits
from palace.core.errors import PalaceError
from palace.mcp.tools import http_app, tell_agent
from palace.server.api import Api
from palace.server.calls import CallerService, Team
from palace.server.door import Door, json_response, refusal
from palace.server.page import Page
from palace.service import wire
from palace.web.policy import BrowserPolicy

_palace: ContextVar[Palace] = ContextVar("palace")  # the caller's, for as long as their MCP request runs


def build(team: Team, door: Door) -> Starlette:
    tools = http_app(_palace.get, limits.REQUEST_BYTES)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with tools.router.lifespan_context(tools):
            yield

    routes = [
        Route(wire.API + "health", _health),
        Route(wire.API + "{name:path}", Api(team, door).answer, methods=["POST"]),
        Route("/mcp", _Mcp(team, door, tools)),
        Mount("/", BrowserPolicy(Page(team, door))),
    ]
    return Starlette(routes=routes, lifespan=lifespan)


async def _health(_: Request) -> Response:
    return json_response({"protocol": wire.PROTOCOL})


class _Mcp:
    def __init__(self, team: Team, door: Door, tools: ASGIApp) -> None:
        self._team, self._door, self._tools = team, door, tools

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            caller = await self._door.admit_bearer(Request(scope))
        except PalaceError as error:
            await refusal(error)(scope, receive, send)
            return
        given = _palace.set(Palace.over(CallerService(self._team, caller, tell_agent), caller.token, warn=tell_agent))
        try:
            await self._tools(scope, receive, send)
        finally:
            _palace.reset(given)
