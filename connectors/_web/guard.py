"""What a request must be, so that no other site or stranger can read or write."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TOKEN = "STREAMSIM_HTTP_TOKEN"  # In the environment.
_MOST_BYTES = 1 << 20
_TOO_LARGE = 413, f"the body is over the limit of {_MOST_BYTES:,} bytes"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"


@dataclass
class Guard:
    """Middleware. With a token, any name may lead to the server. Without, only loopback's."""

    app: ASGIApp
    token: str | None

    def _has_token(self, headers: Headers) -> bool:
        """As a bearer token, or as the password that a browser asks for."""
        scheme, _, text = headers.get("authorization", "").partition(" ")
        given = text.encode("latin-1")
        with suppress(ValueError):
            if scheme.lower() == "basic":
                given = base64.b64decode(given).partition(b":")[2]
        return secrets.compare_digest(given, str(self.token).encode())

    def _refusal(self, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        if self.token and not self._has_token(headers):
            return 401, f"give the value of {TOKEN} as a bearer token, or as the password"
        if not (self.token or is_loopback(host) or is_loopback(host.rpartition(":")[0])):
            return 403, f"the Host is not loopback; to be reached by another name, set {TOKEN}"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin", f"//{host}").partition("//")[2] != host or (
            is_foreign and headers.get("sec-fetch-dest") != "document"
        ):
            return 403, "the Origin of the request is another site"
        return _TOO_LARGE if int(headers.get("content-length", 0)) > _MOST_BYTES else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > _MOST_BYTES:
                raise HTTPException(*_TOO_LARGE)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self.app
        if refusal := self._refusal(Headers(scope=scope)):
            asking = {"WWW-Authenticate": 'Basic realm="streamsim"'} if refusal[0] == 401 else {}
            app = JSONResponse({"detail": refusal[1]}, refusal[0], asking)
        await app(scope, counted, with_headers)
