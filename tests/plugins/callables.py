"""Sources for tests. They run in the service, whose working directory is the test's folder."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

NOT_A_FUNCTION = 1


def wave(rows):
    return 3 * np.sin(2 * rows[:, 0])


def column(rows):
    return wave(rows)[:, None].tolist()


def constant(rows):
    return np.full(len(rows), 0.1)


def overwrites(rows):
    predictions = wave(rows)
    rows[:] = 0
    return predictions


def quotes(rows):
    raise ValueError(rows)


def raises(rows):
    raise RuntimeError("a secret")


def too_short(rows):
    return wave(rows)[1:]


def crashes(rows):
    os._exit(9)


def held(rows):
    """Says which process it is in, and waits until the file `go` exists."""
    Path("held").write_text(str(os.getpid()))
    while not Path("go").exists():
        time.sleep(0.02)
    return wave(rows)


def junk(rows):
    return np.sin(1000 * rows[:, 2])


def explodes(rows):
    return np.where(rows[:, 2] > 1.2, np.inf, wave(rows))


def mostly_undefined(rows):
    return np.where(np.arange(len(rows)) < 2, 1.0, np.nan)


def kills_its_worker(rows):
    os.kill(multiprocessing.parent_process().pid, signal.SIGKILL)
    time.sleep(60)


def segfaults(rows):
    signal.raise_signal(signal.SIGSEGV)


def stuck(rows):
    """Starts a program, says which, and then never lets go of Python's lock."""
    program = subprocess.Popen(["sleep", "300"])
    Path("held").write_text(str(program.pid))
    ctypes.PyDLL(None).sleep(300)


def slow(rows):
    time.sleep(0.3)
    return wave(rows)


def wave_or_fails(rows):
    if rows[:, 2].max() > 1e4:
        raise OverflowError
    return wave(rows) + np.where(rows[:, 2] > 100, 1e9, 0)
