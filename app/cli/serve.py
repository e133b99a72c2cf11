"""`taurho serve`: the API's life as a process."""

import asyncio
import gc
import json
import shlex
import signal
import socket
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from app.cli.companion import Companion
from app.jobs.children import Children
from app.settings import Settings

UPLOADS_AT_ONCE = 2
PRELOAD = "app.sources.upload", "app.compile.formats.pickles"


def run_api(settings: Settings, host: str, port: int, *, with_worker: bool) -> None:
    # uvicorn raises the signal again once it has stopped, and this then lets us clean up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        # The worker starts first, so that it loads while the rest does.
        companion = stack.enter_context(closing(Companion())) if with_worker else None
        import uvicorn

        from app.demo.seed import seed
        from app.main import create_app, open_resources

        children = Children(["app.cli.commands", *PRELOAD], UPLOADS_AT_ONCE)
        resources = open_resources(settings, children)
        app = create_app(resources)
        if companion:
            companion.wait_until_ready()
        if settings.demo:
            asyncio.run(seed(resources))
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5
        )
        gc.freeze()  # Else a full collection of all that was imported stalls some request.
        listener.listen()
        print(_welcome(settings, host, port), flush=True)
        uvicorn.Server(config).run([listener])


def _bind(host: str, port: int) -> socket.socket:
    """Before anything else, so that a second `serve` starts no worker on the first one's store."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        sys.exit(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.")
    return listener


def _welcome(settings: Settings, host: str, port: int) -> str:
    """A terminal is shown the key. A log gets the command that prints it."""
    from app.access.key import ensure_key
    from app.serving.router import EXAMPLE

    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    if sys.stdout.isatty():
        key = ensure_key(settings)
        key_line, header = f"Key:  {key}", shlex.quote(f"Authorization: Bearer {key}")
    else:
        command = settings.key_command or _key_command(settings)
        key_line, header = f"To print the key:  {command}", f'"Authorization: Bearer $({command})"'
    call = (
        f"{url}/predict -d {shlex.quote(json.dumps(EXAMPLE))}" if settings.demo else f"{url}/models"
    )
    return f"taurho is ready: {url}/docs\n{key_line}\nTry:\n  curl -sS -H {header} {call}"


def _key_command(settings: Settings) -> str:
    if settings.api_key:
        return "printenv TAURHO_API_KEY"
    program = shlex.quote(str(Path(sys.executable).with_name("taurho")))
    return f"TAURHO_STORE={shlex.quote(str(settings.store))} {program} key"
