"""What every object that can be closed has in common."""

from typing import ClassVar, Generic, TypeVar

from ..errors import InvalidHandleError, NavatalaError

Handle = TypeVar("Handle")
Self = TypeVar("Self", bound="Resource")  # type: ignore[type-arg]


class Resource(Generic[Handle]):
    # The extension reads `_handle` by name.
    __slots__ = ("__weakref__", "_handle")
    _closed_error: ClassVar[type[NavatalaError]] = InvalidHandleError
    _handle: Handle | None

    @classmethod
    def _wrap(cls: type[Self], handle: object) -> Self:
        wrapped = cls.__new__(cls)
        wrapped._handle = handle
        return wrapped

    def _open(self) -> Handle:
        if self._handle is None:
            raise self._closed_error(f"the {type(self).__name__.lower()} is closed")
        return self._handle

    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
        return self._handle is None

    def close(self) -> None:
        """Let go of it now. Closing twice is harmless."""
        self._handle = None

    def __enter__(self: Self) -> Self:
        self._open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError(f"a {type(self).__name__} lives on a device, so it cannot be pickled")
