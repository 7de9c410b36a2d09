"""The warning, and the exceptions. Each of those is a NavatalaError, and most also a built-in."""

__all__ = [
    "AlreadyExistsError",
    "CancelledError",
    "ConvergenceWarning",
    "GpuRuntimeError",
    "InvalidArgumentError",
    "InvalidDTypeError",
    "InvalidHandleError",
    "InvalidShapeError",
    "MissingExtensionError",
    "NavatalaError",
    "NavatalaIOError",
    "NavatalaInternalError",
    "NonContiguousError",
    "NotFoundError",
    "OutOfMemoryError",
    "PermissionDeniedError",
    "RuntimeFailureError",
    "TimeoutGpuError",
    "UnsupportedBackendError",
]


class ConvergenceWarning(RuntimeWarning):
    """A solve ended before it met its tolerance."""


class NavatalaError(RuntimeError):
    """The base of every exception that this package defines."""


class InvalidHandleError(NavatalaError):
    """A tensor, buffer, event or device was used after it was closed."""


class GpuRuntimeError(NavatalaError):
    """A driver, a kernel compiler or a vendor library failed."""


class RuntimeFailureError(NavatalaError):
    """The call cannot go on: its queue is closed, the process has forked, or a flow diverged."""


class CancelledError(NavatalaError):
    """The work was cancelled."""


class NavatalaInternalError(NavatalaError):
    """A fault in this library."""


class InvalidArgumentError(NavatalaError, ValueError):
    """An argument has a value that is not allowed."""


class InvalidShapeError(NavatalaError, ValueError):
    """An array has the wrong rank or shape, or is too large."""


class NonContiguousError(NavatalaError, ValueError):
    """An array has strides that this call cannot use."""


class InvalidDTypeError(NavatalaError, TypeError):
    """An argument has the wrong type or dtype."""


class UnsupportedBackendError(NavatalaError, NotImplementedError):
    """The device lacks what the call needs."""


class OutOfMemoryError(NavatalaError, MemoryError):
    """The device has no room, even after the cache was emptied."""


class MissingExtensionError(ImportError, NavatalaError):
    """The native extension is not built, or does not load."""


class NavatalaIOError(OSError, NavatalaError):
    """A file could not be read or written."""


class TimeoutGpuError(TimeoutError, NavatalaError):
    """A wait ran out of time."""


class NotFoundError(FileNotFoundError, NavatalaError):
    """This host has no such backend or device."""


class AlreadyExistsError(FileExistsError, NavatalaError):
    """What was to be created exists."""


class PermissionDeniedError(PermissionError, NavatalaError):
    """An output is read-only."""
