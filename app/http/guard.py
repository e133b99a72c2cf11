"""The check of the API key. It comes before routing, so no route can forget it."""

import hmac

from starlette.types import ASGIApp, Receive, Scope, Send

from app.errors import Unauthorised
from app.http import problems
from app.http.observe import header

DOCS_FILES = "/docs/static"
PUBLIC = {"/", "/health/live", "/health/ready", "/docs", "/openapi.json"}
PUBLIC |= {"/v2/health/live", "/v2/health/ready"}


class RequireKey:
    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app, self._key = app, key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._admits(scope):
            await self._app(scope, receive, send)
            return
        refusal = Unauthorised(
            "unauthorised",
            "Send the header `Authorization: Bearer KEY`. "
            "The command `taurho key` prints the key, on the machine where the service runs.",
        )
        await problems.reply(scope["path"], refusal)(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        if scope["path"] in PUBLIC or scope["path"].startswith(f"{DOCS_FILES}/"):
            return True
        scheme, _, key = header(scope, b"authorization").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(key.strip(), self._key)
