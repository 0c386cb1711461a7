"""Who may talk to the app, which runs code and moves motors: this machine's user, and no web page.

The first URL carries a token, and a cookie carries it from then on.
"""

from __future__ import annotations

import secrets
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


class AccessControl:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self.app, self._token, self._cookie = app, token, f"armwright-{port}"
        self._hosts = {f"{host}:{port}" for host in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if refusal := self._refusal(request):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close", "code": 1008})
            return await PlainTextResponse(refusal, 403)(scope, receive, send)

        async def guarded(message: Any) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Content-Security-Policy", _POLICY)
                headers["Referrer-Policy"], headers["X-Content-Type-Options"] = (
                    "same-origin",
                    "nosniff",
                )
                if "token" in request.query_params:
                    headers.append(
                        "Set-Cookie",
                        f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict",
                    )
            await send(message)

        return await self.app(scope, receive, guarded)

    def _refusal(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host")
        if host not in self._hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            return "Armwright answers only its own pages, on this machine."
        # A page on another port of this machine would send the cookie too.
        is_own = request.headers.get("sec-fetch-site") in (None, "none", "same-origin")
        given = request.query_params.get("token", request.cookies.get(self._cookie, "") * is_own)
        if not secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return (
                "Open the address that `armwright app` printed. It has a new token at each start."
                "\nWhatever you typed and was not saved is kept in this browser, and is saved then."
            )
        return None
