"""Bounding the memory of a child process that opens a user's file."""

import resource
import sys
from pathlib import Path


def cap_memory(more: int) -> None:
    """Allow this many bytes beyond those in use. A crash must not leave the file in a core dump."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        cap = used + more if hard == resource.RLIM_INFINITY else min(used + more, hard)
        resource.setrlimit(resource.RLIMIT_AS, (cap, hard))
