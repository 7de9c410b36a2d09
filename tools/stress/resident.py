"""The process's resident memory, as Linux counts it."""

import ctypes
import gc
from pathlib import Path


def status_bytes(name: str) -> int:
    """Such as VmRSS, or its peak, VmHWM."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])


def settled_bytes() -> int:
    """What is resident once all that is free has been returned. The peak starts again from it."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")
