"""The HTTP server, which runs in a thread of its own."""

import json
import logging
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from .._base.errors import InputError
from .guard import TOKEN, Guard, is_loopback
from .pages import rendered

log = logging.getLogger("streamsim")

_STATUS = {LookupError: 404, ValueError: 422, OSError: 503}
_TURN = 0.0005  # Seconds that a busy thread may keep a request waiting, each time that it must.


class Json(Response):
    """In ASCII, so that it can hold any text."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


async def _failure(request: Request, error: Exception) -> Response:
    status = next((n for kind, n in _STATUS.items() if isinstance(error, kind)), 422)
    detail = str(error)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, own['loc']))}: {own['msg']}" for own in error.errors()[:5])
        is_unread = isinstance(error.body, bytes)
        detail = (
            "send JSON, with Content-Type: application/json" if is_unread else "; ".join(faults)
        )
    if "text/html" in request.headers.get("accept", ""):
        return rendered("base", status, error=detail)
    return Json({"detail": detail}, status)


@contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    """Call this before any slow work, so that a bad address is refused at once."""
    if not (is_loopback(host) or os.environ.get(TOKEN)):
        raise InputError(f"{host} is not loopback, so it needs a token: set {TOKEN} to a secret")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        raise InputError(f"cannot serve on {host}:{port}: {error.strerror}; see --http") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


@contextmanager
def serving(listener: socket.socket, routes: APIRouter) -> Iterator[str]:
    """Give the page's address."""
    app = FastAPI(
        title="streamsim",
        version=version("streamsim"),
        docs_url=None,  # Those pages would fetch scripts from elsewhere.
        redoc_url=None,
        default_response_class=Json,
        exception_handlers=dict.fromkeys([*_STATUS, RequestValidationError], _failure),
    )
    app.include_router(routes)
    guarded = Guard(app, os.environ.get(TOKEN))
    settings: Any = {"lifespan": "off", "ws": "none", "log_config": None, "access_log": False}
    server = uvicorn.Server(uvicorn.Config(guarded, timeout_graceful_shutdown=2, **settings))
    host, port, *_ = listener.getsockname()
    url, turn = f"http://{f'[{host}]' if ':' in host else host}:{port}/", sys.getswitchinterval()
    sys.setswitchinterval(_TURN)
    (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
    log.info("serving %s until Ctrl-C", url)
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(5)
        sys.setswitchinterval(turn)
