"""Shows how far a long job has come, on stderr."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_LINES_SECONDS = 5.0


@contextmanager
def progress_display(total: float) -> Iterator[Callable[[float, str], None]]:
    """A bar, or with no terminal, a line every few seconds. It takes what is done, and words."""
    console = Console(stderr=True)
    columns = BarColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    last_line = time.monotonic()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("setting up", total=total or 1)

        def show(completed: float, words: str) -> None:
            nonlocal last_line
            bar.update(task, completed=completed, description=words)
            if not console.is_terminal and time.monotonic() - last_line > _LINES_SECONDS:
                last_line = time.monotonic()
                console.print(words)

        yield show
