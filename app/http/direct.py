"""A short cut past the framework's layers, which take as long as all else in a small prediction."""

from collections.abc import Iterable

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import Receive, Scope, Send

from app.http import problems


class Direct:
    """For POST routes that take only the request and their path's parts, and give a `Response`."""

    def __init__(self, app: FastAPI, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._routes = [route for route in routes if isinstance(route, APIRoute)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for route in self._routes if scope.get("method") == "POST" else ():
            if match := route.path_regex.fullmatch(scope["path"]):
                scope["app"], scope["route"] = self._app, route
                request = Request(scope, receive)
                try:
                    response = await route.endpoint(request, **match.groupdict())
                except Exception as error:
                    await problems.reply_to(request, error)(scope, receive, send)
                    if not isinstance(error, problems.EXPECTED):
                        raise
                else:
                    await response(scope, receive, send)
                return
        await self._app(scope, receive, send)
