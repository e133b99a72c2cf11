"""What surrounds every request: its id, its metrics and its line in the log."""

import logging
import os
import re
import time
from contextvars import ContextVar
from http import HTTPMethod
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.http import metrics

log = logging.getLogger(__name__)

USABLE_ID = re.compile(rb"[\w.:-]{1,100}")
ROUTINE = "/health/", "/v2/health/", "/metrics"

_notes: ContextVar[dict[str, Any]] = ContextVar("notes")


def note(**fields: Any) -> None:
    """Add to the request's line in the log. Never a user's text."""
    _notes.get({}).update(fields)


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, status, notes = time.perf_counter(), 500, dict[str, Any]()
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        identity = given.decode() if USABLE_ID.fullmatch(given) else os.urandom(8).hex()
        logs.request_id.set(identity)
        _notes.set(notes)

        async def with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identity.encode())]
            await send(message)

        try:
            await self._app(scope, receive, with_id)
        finally:
            seconds = time.perf_counter() - start
            # The route's pattern, since a path is the user's text, and there is no end to those.
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            metrics.count_request(route, method, status, seconds)
            level = logging.WARNING if status >= 500 else logging.INFO
            if log.isEnabledFor(level) and not (status == 200 and route.startswith(ROUTINE)):
                logs.emit(
                    level=logging.getLevelName(level).lower(),
                    message="request",
                    request_id=identity,
                    method=method,
                    route=route,
                    status=status,
                    ms=round(1000 * seconds, 2),
                    **notes,
                )
