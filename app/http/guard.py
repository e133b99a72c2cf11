"""The check of the key. It comes before routing, so no route can forget it."""

from collections.abc import Iterable, Mapping

from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.access import caller
from app.access.keyring import Keyring
from app.access.keys import ALLOWED, FIRST, Access, Key
from app.errors import Forbidden, Problem, Unauthorised
from app.http import problems
from app.http.observe import header, note

DOCS_FILES, PAGE_FILES = "/docs/static", "/static"
PUBLIC_FOLDERS = f"{DOCS_FILES}/", f"{PAGE_FILES}/"
PUBLIC = {"/", "/health/live", "/health/ready", "/docs", "/openapi.json"}
PUBLIC |= {"/v2/health/live", "/v2/health/ready"}


class RequireKey:
    """A key without full access reaches only the routes that `open_to` gives for its kind."""

    def __init__(
        self, app: ASGIApp, keyring: Keyring, open_to: Mapping[Access, Iterable[BaseRoute]]
    ) -> None:
        self._app, self._keyring = app, keyring
        self._open_to = {
            access: [route for route in routes if isinstance(route, APIRoute)]
            for access, routes in open_to.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, app = scope.get("path"), self._app
        if path is not None and path not in PUBLIC and not path.startswith(PUBLIC_FOLDERS):
            scheme, _, sent = header(scope, b"authorization").partition(b" ")
            key = await self._keyring.find(sent.strip()) if scheme.lower() == b"bearer" else None
            if refusal := self._refusal(scope, key):
                app = problems.reply(path, refusal)
        await app(scope, receive, send)

    def _refusal(self, scope: Scope, key: Key | None) -> Problem | None:
        if key is None:
            return Unauthorised(
                "unauthorised",
                "Send the header `Authorization: Bearer KEY`. "
                "The command `taurho key` prints the key, on the machine where the service runs.",
            )
        if key.id != FIRST:
            note(key=key.id)
        if key.revoked_at:
            return Unauthorised(
                "unauthorised",
                "This key has been revoked. The command `taurho keys create` makes another, on "
                "the machine where the service runs.",
            )
        caller.current.set(key)
        if key.access == "full" or any(
            scope["method"] in (route.methods or ()) and route.path_regex.fullmatch(scope["path"])
            for route in self._open_to[key.access]
        ):
            return None
        return Forbidden("forbidden", f"This key may only {ALLOWED[key.access]}.")
