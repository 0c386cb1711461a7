"""Access control. The app runs code and moves motors, so it answers only this machine's user.

No other web page may reach it. The first URL carries a token, and a cookie carries it from then on.
"""

from __future__ import annotations

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
_POLICY_VIOLATION = 1008  # The code with which a WebSocket is closed.


class AccessControl:
    """ASGI middleware that refuses any request from another origin, or without the token."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self.app = app
        self._token = token
        self._cookie_name = f"armwright-{port}"
        self._hosts = {f"{host}:{port}" for host in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if refusal := self._why_refused(request):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": _POLICY_VIOLATION})
            return await PlainTextResponse(refusal, 403)(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._add_headers(MutableHeaders(scope=message), request)
            await send(message)

        return await self.app(scope, receive, send_with_headers)

    def _add_headers(self, headers: MutableHeaders, request: HTTPConnection) -> None:
        """Add the security headers, and the cookie if the request's URL had the token."""
        headers.append("Content-Security-Policy", _POLICY)
        headers["Referrer-Policy"] = "same-origin"
        headers["X-Content-Type-Options"] = "nosniff"
        if "token" in request.query_params:
            cookie = f"{self._cookie_name}={self._token}; Path=/; HttpOnly; SameSite=Strict"
            headers.append("Set-Cookie", cookie)

    def _why_refused(self, request: HTTPConnection) -> str | None:
        """Return the reason to refuse a request, or None if it is allowed."""
        host = request.headers.get("host")
        if host not in self._hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return "Armwright answers only its own pages, on this machine."
        # A page on another port of this machine would send the cookie too.
        is_own_page = request.headers.get("sec-fetch-site") in (None, "none", "same-origin")
        cookie = request.cookies.get(self._cookie_name, "") if is_own_page else ""
        given = request.query_params.get("token", cookie)
        if not secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return (
                "Open the address that `armwright app` printed. It has a new token at each start."
                "\nWhatever you typed and was not saved is kept in this browser, and is saved then."
            )
        return None
