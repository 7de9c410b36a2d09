"""Waits for another library's long call in a way that Ctrl-C can stop."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

_Result = TypeVar("_Result")
_WAIT_SECONDS = 0.1


def interruptibly(call: Callable[[], _Result]) -> _Result:
    """The call must release the GIL, and change nothing that outlives it.

    After Ctrl-C it goes on to its end on its own thread, and the process's exit waits for that.
    """
    # No other thread hears Ctrl-C, and one that outlives the main thread can start no pool.
    if threading.current_thread() is not threading.main_thread():
        return call()
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(call)
        # A signal that went to another thread would not end a wait that had no limit.
        while not wait([future], _WAIT_SECONDS).done:
            pass
        return future.result()
    finally:
        pool.shutdown(wait=False)
