"""Both ends of the pipe from a worker process, which sends a line of JSON for each finding."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import NavatalaError
from ..runtime import Device
from . import launcher
from .codec import encode
from .results import without_folders

Send = Callable[[str, object], None]


@contextmanager
def _deadline(seconds: float | None, expire: Callable[[], None]) -> Iterator[None]:
    timer = threading.Timer(seconds or 0, expire)
    if seconds is not None:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def messages(
    module: str, order: object, threads: int | None = None, patience: float | None = None
) -> Generator[tuple[str, Any], None, None]:
    """What a worker sends, and last how it ended: "end", or "silence" after `patience` seconds."""
    command = [sys.executable, "-m", module, json.dumps(order)]
    was_silent = threading.Event()
    with (
        tempfile.TemporaryFile() as printed,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=printed, env=launcher.environment(threads)
        ) as process,
    ):

        def give_up() -> None:
            was_silent.set()
            process.kill()

        assert process.stdout is not None
        try:
            while True:
                with _deadline(patience, give_up):
                    line = process.stdout.readline()
                    if not line:
                        status = process.wait()
                        break
                if line.endswith(b"\n"):
                    yield from json.loads(line).items()
        finally:
            process.kill()
        printed.seek(0)
        last_words = printed.read().decode(errors="replace").strip().splitlines()[-1:]
    if was_silent.is_set():
        yield "silence", f"the process gave no answer in {patience:g} s"
        return
    ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    yield "end", without_folders(": ".join([f"the process ended with {ending}", *last_words]))


def connect() -> tuple[Any, Send]:
    """In a worker: its order, and the function that sends a kind of finding and its records."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Such as PyTorch's on its sparse tensors, or NumPy's on a result that is about to be refused.
    warnings.simplefilter("ignore")
    # What a user's file or a driver prints must not mix with the findings.
    channel = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(kind: str, records: object) -> None:
        with open(channel, "w", closefd=False) as stream:
            print(json.dumps({kind: encode(records)}), file=stream)

    return json.loads(sys.argv[1]), send


def is_spoiled(device: Device) -> bool:
    """A fault on a GPU spoils its context for good, so a new process must take over."""
    try:
        device.sync()
    except NavatalaError:
        return True
    return False
