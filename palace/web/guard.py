"""The guard of `palace web`: only a browser that was given the link gets in, and only by a loopback name."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from palace.web.policy import HEADERS

COOKIE_SECONDS = 30 * 24 * 3600  # it outlasts the browser's restarts, and is worthless once this process ends
NO_KEY = "This page is private. Open the link that `palace web` printed: it has a new key each time that it starts."

# Any port, so that it can be reached through `ssh -L`. A name that merely resolves to this machine is foreign.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)


class KeyGuard:
    """Browsers send a cookie to every port of its host, so it is kept to `base`, which no refusal gives away."""

    def __init__(self, app: ASGIApp, base: str, port: int) -> None:
        self._app, self._base, self._cookie = app, base, f"palace-{port}"
        self.key = secrets.token_urlsafe(24)
        self._ticket = ""

    def ticket(self) -> str:
        """A key that works once. It is for the browser's command line, which other users of the machine can read."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._own_answer(HTTPConnection(scope))
        if answer:
            answer.headers.update(HEADERS | {"Cache-Control": "no-store"})
        await (answer or self._app)(scope, receive, send)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return PlainTextResponse("This page answers only at 127.0.0.1 and localhost.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This page answers no other site.", 403)
        given = request.query_params.get("key", "")
        if _same(given, self._ticket):
            self._ticket = ""
            return self._admitted()
        if _same(given, self.key):
            return self._admitted()
        return None if _same(request.cookies.get(self._cookie, ""), self.key) else PlainTextResponse(NO_KEY, 403)

    def _admitted(self) -> Response:
        """The key leaves the address, so that no bookmark or screenshot has it."""
        response = RedirectResponse(f"{self._base}/", 303)
        response.set_cookie(self._cookie, self.key, COOKIE_SECONDS, path=self._base, httponly=True, samesite="strict")
        return response


def _same(given: str, secret: str) -> bool:
    return bool(secret) and secrets.compare_digest(given.encode(), secret.encode())
