"""A process's memory: a bound for one that opens a user's file, and reuse for one that serves."""

import ctypes
import resource
import sys
from pathlib import Path

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3


def cap_memory(more: int) -> None:
    """Allow this many bytes beyond those in use. A crash must not leave the file in a core dump."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        cap = used + more if hard == resource.RLIM_INFINITY else min(used + more, hard)
        resource.setrlimit(resource.RLIMIT_AS, (cap, hard))


def reuse_freed_memory() -> None:
    """By default glibc gives back a request's buffers, and the next pays for their pages again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(MMAP_THRESHOLD, 4_000_000)
        mallopt(TRIM_THRESHOLD, 16_000_000)
