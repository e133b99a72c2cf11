"""Calls to a service: one that is named, the store's own, or one that is started for the while."""

import os
import signal
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn
from urllib.parse import quote

import httpx

from app.cli import address
from app.cli.client import terminal
from app.cli.companion import Companion
from app.cli.context import in_a_line, read_settings, require_store

if TYPE_CHECKING:
    from app.settings import Settings

UNREACHABLE = 3
CONNECT_SECONDS, PAGE = 10, 1000
LOOPBACK = "127.0.0.1", "::1", "localhost"


class Refusal(SystemExit):
    """It ends the command, unless a caller knows what to do about its `problem`."""

    def __init__(self, problem: str, detail: str) -> None:
        super().__init__(terminal.plain(f"{detail} ({problem})"))
        self.problem = problem


def _unreachable(text: str) -> NoReturn:
    print(terminal.plain(text), file=sys.stderr)
    sys.exit(UNREACHABLE)


def path(*parts: str) -> str:
    """Users' text stays within its part. Quoting leaves dots, which would be steps."""
    return "".join(f"/{quote(part, safe=':@').replace('.', '%2E')}" for part in parts)


class Service:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def call(self, method: str, where: str, **options: Any) -> Any:
        with self._reply(method, where, **options) as reply:
            try:
                return reply.read() and reply.json()
            except ValueError:
                _unreachable(f"{self._client.base_url} is no taurho: it did not answer in JSON.")

    def every(self, things: str) -> list[Any]:
        """All pages of a list."""
        found: list[Any] = []
        while True:
            page = self.call("GET", f"/{things}", params={"limit": PAGE, "offset": len(found)})
            found += page[things]
            if len(page[things]) < PAGE:
                return found

    def send(
        self,
        where: str,
        form: Mapping[str, Any],
        files: Mapping[str, Path | None],
        into: BinaryIO | None = None,
    ) -> Any:
        """Post files. The reply is JSON, unless it goes `into` one."""
        with ExitStack() as stack:
            bars = stack.enter_context(terminal.progress())
            sent = {
                field: (field, stack.enter_context(terminal.reading(bars, file)))
                for field, file in files.items()
                if file
            }
            bars.add_task("Working", total=None)
            if into is None:
                return self.call("POST", where, data=form, files=sent)
            with self._reply("POST", where, data=form, files=sent) as reply:
                stack.close()
                into.writelines(reply.iter_bytes())
                return reply.headers.get("Taurho-Model")

    @contextmanager
    def _reply(self, method: str, where: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, where, **options) as reply:
                if not reply.is_success:
                    self._refuse(reply)
                yield reply
        except httpx.RequestError as error:
            _unreachable(f"{self._client.base_url} does not answer: {error or 'no reply'}")

    def _refuse(self, reply: httpx.Response) -> NoReturn:
        if reply.headers.get("content-type") != "application/problem+json":
            _unreachable(
                f"{self._client.base_url} answered {reply.status_code}, not as taurho does."
            )
        reply.read()
        code, detail = reply.json()["code"], reply.json()["detail"]
        if reply.status_code == 401:
            detail = "The service does not take this key. Set TAURHO_API_KEY to one of its own."
        if reply.status_code == 503:
            _unreachable(f"{detail} ({code})")
        raise Refusal(code, detail)


@contextmanager
def connect(url: str | None, *, creates: bool = False, fits: bool = False) -> Iterator[Service]:
    """`creates` says that the store may be new, and `fits` that a worker is needed."""
    for number in signal.SIGTERM, signal.SIGHUP:  # These too get Ctrl-C's clearing up.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    with ExitStack() as stack:
        umask = os.umask(0o077)
        with in_a_line():
            client = stack.enter_context(_reach(url, stack, creates=creates, fits=fits))
        os.umask(umask)  # What the command writes is the user's, and not the store's.
        try:
            yield Service(client)
        except OSError as error:
            sys.exit(1 if isinstance(error, BrokenPipeError) else terminal.plain(error))


def _reach(url: str | None, stack: ExitStack, *, creates: bool, fits: bool) -> httpx.Client:
    settings = read_settings()
    ours, key = (
        address.running_at(settings.store),
        settings.api_key and settings.api_key.get_secret_value(),
    )
    if url and url.rstrip("/") != ours:
        # The store's key goes to the store's service alone.
        if not key:
            sys.exit(f"Set TAURHO_API_KEY to a key of {terminal.plain(url)}.")
        return _client(url, key, is_ours=False)
    if not creates:
        require_store(settings)
    url = ours or stack.enter_context(_started(settings, with_worker=fits))
    return _client(url, key or settings.key_file.read_text(), is_ours=True)


def _client(url: str, key: str, *, is_ours: bool) -> httpx.Client:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https"):
        sys.exit("--url is written as https://host or http://host:8000.")
    if not (key.strip().isascii() and key.strip().isprintable()):
        sys.exit("TAURHO_API_KEY is no key: it must be ASCII, on one line.")
    return httpx.Client(
        base_url=parsed,
        headers={"Authorization": f"Bearer {key.strip()}"},
        timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
        verify=parsed.scheme == "https",  # Loading certificates takes longer than most calls.
        trust_env=not is_ours and parsed.host not in LOOPBACK,  # No proxy, for those.
    )


@contextmanager
def _started(settings: "Settings", *, with_worker: bool) -> Iterator[str]:
    """It is not announced, since it ends with this command."""
    os.environ["TAURHO_LOG_LEVEL"] = "error"
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        commands = [["api", str(listener.fileno())], *([["worker"]] if with_worker else [])]
        companions = [
            stack.enter_context(closing(Companion(command, 0, [listener.fileno()], is_apart=True)))
            for command in commands
        ]
        for worker in companions[1:]:  # A job that it has in hand by then is someone else's.
            stack.callback(worker.stop, at_once=True)
        with terminal.progress() as bars:
            bars.add_task(f"Starting on {terminal.plain(str(settings.store))}", total=None)
            for companion in companions:
                companion.wait_until_ready()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
