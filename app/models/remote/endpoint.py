"""Calling a listed host: with a deadline, bounded retries and a cap on the reply."""

import asyncio
import ssl
import time
from contextlib import aclosing, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from app.errors import Invalid, SourceFailed, SourceTimedOut, quoted
from app.settings import MB, Settings

ATTEMPTS, FIRST_PAUSE = 3, 0.1
PASSING = {408, 429, 500, 502, 503, 504}
CONNECTIONS = 16
# A compressed reply could unpack to any size.
HEADERS = {"Accept": "application/json", "Accept-Encoding": "identity", "User-Agent": "taurho"}


class Address(BaseModel):
    """The blob `address`. It holds the credentials, so no part of it goes into a message."""

    url: str
    headers: dict[str, str]


class Refused(SourceFailed):
    """The endpoint was reached, and did not take what it was sent."""

    def __init__(self, failure: SourceFailed, body: bytes = b"") -> None:
        super().__init__(failure.code, failure.detail)
        self.body = body


def check_host(url: httpx.URL, settings: Settings) -> None:
    host = url.raw_host.decode().lower()
    host = f"[{host}]" if ":" in host else host
    port = url.port or (443 if url.scheme == "https" else 80)
    if not {host, f"{host}:{port}"} & {listed.lower() for listed in settings.remote_hosts}:
        raise Invalid(
            "host_not_allowed",
            f"The operator has not listed {quoted(f'{host}:{port}')} in TAURHO_REMOTE_HOSTS.",
        )


@cache
def _certificates() -> ssl.SSLContext:
    return ssl.create_default_context()


class Endpoint:
    """It has connections of its own, so a dead one holds up no other. They serve one event loop."""

    def __init__(self, name: str, address: Address, settings: Settings) -> None:
        self.url = httpx.URL(address.url)
        check_host(self.url, settings)
        self._name, self._headers, self._settings = name, address.headers, settings
        # A bare transport follows no redirect, keeps no cookie, uses no proxy and logs no URL.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=CONNECTIONS)
        self._transport = httpx.AsyncHTTPTransport(verify=_certificates(), limits=limits)
        self._turns = asyncio.Semaphore(CONNECTIONS)

    def failure(self, fault: str) -> SourceFailed:
        return SourceFailed("source_failed", f"The remote source {self._name} {fault}.")

    async def call(self, body: object = None, url: httpx.URL | None = None) -> Any:
        """POST the body as JSON, or GET without one. Gives the reply's JSON."""
        headers = httpx.Headers(HEADERS | ({"Content-Type": "application/json"} if body else {}))
        headers.update(self._headers)
        content = to_json(body) if body else None
        request = httpx.Request(
            "POST" if body else "GET", url or self.url, headers=headers, content=content
        )
        try:
            async with asyncio.timeout(self._settings.remote_seconds), self._turns:
                reply = await self._with_retries(request)
        except TimeoutError:
            limit = self._settings.limit("remote_seconds")
            raise SourceTimedOut(
                "source_timed_out",
                f"The remote source {self._name} did not answer within the seconds of {limit}.",
            ) from None
        try:
            return from_json(reply)
        except ValueError:
            raise Refused(self.failure("gave a reply that is not JSON")) from None

    async def _with_retries(self, request: httpx.Request) -> bytes:
        deadline = time.monotonic() + self._settings.remote_seconds
        for attempt in range(ATTEMPTS):
            pause = FIRST_PAUSE * 2**attempt
            try:
                response, content = await self._send(request)
            except (httpx.TransportError, OSError) as error:
                # Its text may quote a header.
                failure = self.failure(f"could not be reached ({type(error).__name__})")
            else:
                if response.is_success:
                    return content
                failure = self._failure_of(response, content)
                if response.status_code not in PASSING:
                    break
                pause = max(pause, _retry_after(response))
            if attempt + 1 == ATTEMPTS or time.monotonic() + pause > deadline:
                break
            await asyncio.sleep(pause)
        raise failure

    async def _send(self, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        content = bytearray()
        async with aclosing(await self._transport.handle_async_request(request)) as response:
            async for part in response.aiter_raw():
                content += part
                if len(content) > self._settings.max_reply_mb * MB:
                    limit = self._settings.limit("max_reply_mb")
                    raise self.failure(f"gave a reply whose MB are past {limit}")
        return response, bytes(content)

    def _failure_of(self, response: httpx.Response, content: bytes) -> SourceFailed:
        status = response.status_code
        if 300 <= status < 400:
            return self.failure(f"answered {status}. Redirects are not followed: give the last URL")
        if status in (401, 403):
            return Refused(self.failure(f"answered {status}. Register it with valid `headers`"))
        # A reply may echo the credentials, in any encoding.
        is_quotable = content.strip() and not (self._headers or self.url.query)
        words = f": {content[:400].decode(errors='replace')!r}" if is_quotable else ""
        failure = self.failure(f"answered {status}{words}")
        # Some servers answer 500 to any request that their model cannot take.
        return failure if status in PASSING - {500} else Refused(failure, content)

    async def aclose(self) -> None:
        await self._transport.aclose()


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return 0
