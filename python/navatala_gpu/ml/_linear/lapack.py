"""The host's eigensolver, on one thread for a small matrix.

After it OpenBLAS's threads would spin for a tenth of a second, on the cores that the next upload
or CPU kernel needs.
"""

import threading
from contextlib import ExitStack
from functools import cache

import scipy.linalg
from threadpoolctl import ThreadpoolController

from .._arrays import Host

# Orders at which OpenBLAS wakes its threads, and gains little by them.
_SMALL = range(33, 257)
# The limit is the whole process's, so two that overlapped would restore each other's.
_LIMITING = threading.Lock()
_libraries = cache(ThreadpoolController)


def eigh(matrix: Host) -> tuple[Host, Host]:
    """Of a symmetric matrix: its values, rising, and their vectors as columns."""
    with ExitStack() as held:
        if len(matrix) in _SMALL:
            held.enter_context(_LIMITING)
            held.enter_context(_libraries().limit(limits=1, user_api="blas"))
        values, vectors = scipy.linalg.eigh(matrix, driver="evd")
    return values, vectors
