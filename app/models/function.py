"""Models that are Python callables, from modules that the operator allows."""

import asyncio
import importlib
import logging
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread

import numpy as np

from app.errors import Invalid, SourceFailed, quoted
from app.methods.arrays import Matrix, Vector
from app.settings import Settings

log = logging.getLogger(__name__)


Call = tuple[Future[Vector], Callable[[], Vector]]


@cache
def _calls_to(path: str) -> SimpleQueue[Call]:
    """A thread each, so that a function need not be thread-safe, and holds up no other.

    An executor's thread would keep the process from ending while a function hangs.
    """
    calls: SimpleQueue[Call] = SimpleQueue()

    def answer(future: Future[Vector], call: Callable[[], Vector]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)

    def work() -> None:
        while True:
            answer(*calls.get())

    Thread(target=work, daemon=True).start()
    return calls


class FunctionModel:
    def __init__(self, path: str, settings: Settings) -> None:
        self._path = path
        self._function = import_callable(path, settings)

    async def predict(self, rows: Matrix) -> Vector:
        future = Future[Vector]()
        _calls_to(self._path).put((future, partial(copy_context().run, self._call, rows)))
        return await asyncio.wrap_future(future)

    def _call(self, rows: Matrix) -> Vector:
        try:
            # A copy, since the function may change it.
            predictions = np.array(self._function(rows.copy()), dtype=float)
        except (Exception, SystemExit) as error:
            log.exception("The callable %s failed", self._path)
            raise SourceFailed(
                "source_failed",
                f"The callable {self._path} raised {type(error).__name__}. See the log.",
            ) from error
        # `squeeze` leaves no axis at all for one row.
        if predictions.size != len(rows) or predictions.shape[:1] not in ((len(rows),), ()):
            raise SourceFailed(
                "source_failed",
                f"The callable {self._path} gave an array of shape {predictions.shape} for "
                f"{len(rows)} rows. It must give one number for each row.",
            )
        return predictions.reshape(len(rows))


def import_callable(path: str, settings: Settings) -> Callable[[Matrix], object]:
    module, _, name = path.partition(":")
    # A dotted name could reach anything that the module imports.
    if not name.isidentifier() or name.startswith("_"):
        raise Invalid(
            "invalid_callable", f"{quoted(path)} is not `module:function`, with a public function."
        )
    if not settings.allows_module(module):
        raise Invalid(
            "module_not_allowed",
            f"The operator has not listed the module {quoted(module)} in TAURHO_CALLABLE_MODULES.",
        )
    try:
        imported = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        # No row has reached it yet, so the text is safe to log.
        log.exception("The module %s could not be imported: %r", module, error)
        raise Invalid(
            "invalid_callable",
            f"Importing {quoted(module)} raised {type(error).__name__}. It must be installed or on "
            "PYTHONPATH, for the API and for the worker. The log has the details.",
        ) from error
    function: Callable[[Matrix], object] | None = getattr(imported, name, None)
    if not callable(function):
        raise Invalid("invalid_callable", f"{quoted(module)} has no function {quoted(name)}.")
    return function
