"""Limits on running a user's own ONNX graph, whose time and memory may depend on its rows."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import onnxruntime as ort

from app.errors import Invalid
from app.settings import MB, Settings

WATCH_SECONDS = 0.25
AS_REQUESTED = 1


class Bounds:
    """A process has one, so all of its foreign graphs share the memory."""

    _only: ClassVar["Bounds | None"] = None
    _lock = threading.Lock()

    @classmethod
    def of(cls, settings: Settings) -> "Bounds":
        with cls._lock:
            cls._only = cls._only or cls(settings)
            return cls._only

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._deadlines: dict[ort.RunOptions, float] = {}
        place = ort.OrtMemoryInfo(
            "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
        )
        size = {"max_mem": settings.max_unpacked_mb * MB, "arena_extend_strategy": AS_REQUESTED}
        ort.create_and_register_allocator(place, ort.OrtArenaCfg(size))
        threading.Thread(target=self._watch, daemon=True).start()

    def apply(self, options: ort.SessionOptions) -> None:
        options.add_session_config_entry("session.use_env_allocators", "1")
        # The weights are counted by the cache.
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")

    @contextmanager
    def run(self) -> Iterator[ort.RunOptions]:
        options = ort.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self._deadlines[options] = time.monotonic() + self._settings.max_graph_seconds
        try:
            yield options
        except Exception as error:
            if options.terminate:
                limit = self._settings.limit("max_graph_seconds")
                raise Invalid(
                    "time_limit",
                    f"On these rows, the model's graph ran past the seconds of {limit}.",
                ) from error
            if "Available memory of" in str(error):
                limit = self._settings.limit("max_unpacked_mb")
                raise Invalid(
                    "model_too_large", f"On these rows, the model's graph needs MB past {limit}."
                ) from error
            raise
        finally:
            del self._deadlines[options]

    def _watch(self) -> None:
        while True:
            time.sleep(WATCH_SECONDS)
            for options, deadline in self._deadlines.copy().items():
                options.terminate = time.monotonic() > deadline
