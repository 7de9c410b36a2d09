"""Where a kernel went wrong."""

from dataclasses import dataclass

from ..errors import NavatalaError


@dataclass(frozen=True)
class Location:
    file: str
    line: int


class KernelError(NavatalaError):
    """A mistake in a kernel. The message gives the file, the line and the reason."""

    def __init__(self, where: Location | None, reason: str) -> None:
        super().__init__(f"{where.file}:{where.line}: {reason}" if where else reason)
        self.where = where
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[Location | None, str]]:
        return type(self), (self.where, self.reason)
