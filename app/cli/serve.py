"""`taurho serve`: the API's life as a process."""

import asyncio
import gc
import json
import os
import shlex
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from app.cli.address import announced
from app.cli.companion import Companion, follow
from app.cli.scratch import scratch_folder
from app.jobs.children import Children
from app.memory import reuse_freed_memory
from app.settings import Settings

if TYPE_CHECKING:
    from uvicorn import Server

    from app.http.resources import Resources

# How long a thread that runs Python may keep the event loop waiting.
SWITCH_SECONDS = 0.0005
# A request leaves no cycles, so collecting after every few would find nothing.
YOUNG_OBJECTS = 20_000
UPLOADS_AT_ONCE = 2
PRELOAD = "app.sources.upload", "app.compile.formats.pickles"


def run_api(settings: Settings, host: str, port: int, *, with_worker: bool, processes: int) -> None:
    # uvicorn raises the signal again once it has stopped, and this then lets us clean up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        counts = stack.enter_context(scratch_folder())
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts  # Before the library is imported.
        companions: list[Companion] = []

        def start(*command: str, files: Sequence[int] = ()) -> Companion:
            companions.append(Companion(command, settings.drain_seconds, files))
            return stack.enter_context(closing(companions[-1]))

        # The worker starts first, so that it loads while the rest does.
        worker = start("worker") if with_worker else None
        server, resources = _server(settings, companions)
        if worker:
            worker.wait_until_ready()
        if settings.demo:
            from app.demo.seed import seed

            asyncio.run(seed(resources))
        file = listener.fileno()
        for other in [start("api", str(file), files=[file]) for _ in range(processes - 1)]:
            other.wait_until_ready()
        listener.listen()
        stack.enter_context(announced(settings.store, url := _url(host, port)))
        print(_welcome(settings, url), flush=True)
        server.run([listener])


def join_api(settings: Settings, listener: int, parent: int) -> None:
    """Answer on the socket of the `serve` that started this, and end with it."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server, _ = _server(settings, [])

    def stop_at_once() -> None:
        server.should_exit = server.force_exit = True

    follow(parent, stop_at_once)
    server.run([socket.socket(fileno=listener)])


def _server(settings: Settings, companions: Sequence[Companion]) -> tuple["Server", "Resources"]:
    children = Children(["app.cli.commands", *PRELOAD], UPLOADS_AT_ONCE)
    import uvicorn

    from app.main import create_app, open_resources

    resources = open_resources(settings, children)
    config = uvicorn.Config(
        create_app(resources),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=settings.drain_seconds,
    )

    class Draining(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            resources.queue.is_closing = True
            for companion in companions:
                companion.stop()
            await super().shutdown(sockets)

    gc.freeze()  # Else a full collection of all that was imported stalls some request.
    gc.set_threshold(YOUNG_OBJECTS)
    reuse_freed_memory()
    sys.setswitchinterval(SWITCH_SECONDS)
    return Draining(config), resources


def _bind(host: str, port: int) -> socket.socket:
    """Before anything else, so that a second `serve` starts no worker on the first one's store."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        sys.exit(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.")
    return listener


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _welcome(settings: Settings, url: str) -> str:
    """A terminal is shown the key. A log gets the command that prints it."""
    from app.access.first import ensure_key
    from app.serving.router import EXAMPLE

    page = f"{url}/"
    if sys.stdout.isatty():
        key = ensure_key(settings)
        page += f"#key={quote(key, safe='')}"  # A browser sends no fragment, so no log gets it.
        key_line, header = f"Key:  {key}", shlex.quote(f"Authorization: Bearer {key}")
    else:
        command = settings.key_command or _key_command(settings)
        key_line, header = f"To print the key:  {command}", f'"Authorization: Bearer $({command})"'
    call = (
        f"{url}/predict -d {shlex.quote(json.dumps(EXAMPLE))}" if settings.demo else f"{url}/models"
    )
    lines = f"taurho is ready: {page}", f"API:  {url}/docs", key_line, "Try:"
    return "\n".join([*lines, f"  curl -sS -H {header} {call}"])


def _key_command(settings: Settings) -> str:
    if settings.api_key:
        return "printenv TAURHO_API_KEY"
    program = shlex.quote(str(Path(sys.executable).with_name("taurho")))
    return f"TAURHO_STORE={shlex.quote(str(settings.store))} {program} key"
