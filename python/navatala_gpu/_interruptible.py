"""Waits for another library's long call in a way that Ctrl-C can stop."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Result = TypeVar("_Result")


def interruptibly(call: Callable[[], _Result]) -> _Result:
    """The call must release the GIL, and change nothing that outlives it.

    After Ctrl-C it goes on to its end on its own thread, and the process's exit waits for that.
    """
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(call).result()
    finally:
        pool.shutdown(wait=False)
