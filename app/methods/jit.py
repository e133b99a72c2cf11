"""How loops are compiled: once for an installation, and free of the interpreter's lock."""

from typing import TypeVar

from numba import njit

Function = TypeVar("Function")


def compiled(function: Function) -> Function:
    jitted: Function = njit(cache=True, nogil=True, error_model="numpy")(function)
    return jitted
