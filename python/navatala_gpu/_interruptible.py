"""Waits for another library's long call in a way that Ctrl-C can stop."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

_Result = TypeVar("_Result")
_WAIT_SECONDS = 0.1


def interruptibly(call: Callable[[], _Result]) -> _Result:
    """The call must release the GIL, and change nothing that outlives it.

    After Ctrl-C it goes on to its end on its own thread, and the process's exit waits for that.
    """
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(call)
        # A signal that went to another thread would not end a wait that had no limit.
        while not wait([future], _WAIT_SECONDS).done:
            pass
        return future.result()
    finally:
        pool.shutdown(wait=False)
