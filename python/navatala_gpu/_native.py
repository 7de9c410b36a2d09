"""Loads the extension, and tells it where NVIDIA's wheels keep their libraries."""

import atexit
import os
import sys

from .errors import MissingExtensionError

try:
    from . import _core as core
except ImportError as error:
    raise MissingExtensionError(
        f"the native extension did not load ({error}); run 'pip install .' in the checkout"
    ) from error

__all__ = ["core"]

# CUDA 13's wheels share a folder. CUDA 12's have one each.
_WHEEL_FOLDERS = ("cu13", "cuda_nvrtc", "cublas")


def _add_wheel_libraries() -> None:
    for root in filter(os.path.isabs, sys.path):
        for folder in _WHEEL_FOLDERS:
            directory = os.path.join(root, "nvidia", folder, "lib")
            if os.path.isdir(directory):
                core.add_library_directory(directory)


_add_wheel_libraries()
# Queued work may hold Python objects, which must be released while the interpreter still runs.
atexit.register(core.quiesce)
