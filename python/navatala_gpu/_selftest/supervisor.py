"""Runs the checks in other processes, so that a crash or a hang costs one row."""

from collections.abc import Generator, Sequence
from contextlib import closing

from .._bench import channel
from .._bench.codec import decode
from ..runtime import Device
from . import worker
from .plan import jobs
from .report import Row

# A device that hangs in every check would otherwise take hours.
_MOST_HANGS = 5


def rows_of(device: Device, names: Sequence[str], patience: float) -> Generator[Row, None, None]:
    """A row for each job, in order. A check may take `patience` seconds."""
    planned, done, hangs = jobs(names), 0, 0
    while done < len(planned):
        order, last_kind = {"device": str(device), "names": names, "done": done}, None
        with closing(channel.messages(worker.__name__, order, patience=patience)) as messages:
            for kind, content in messages:
                if kind in ("row", "last_row"):
                    yield decode(Row, content)
                    done += 1
                elif kind == "ready":
                    pass
                elif last_kind is None:
                    # A process that could not start the device would fail again for each job.
                    cause = f"the device did not start: {content}"
                    yield from (job.row(device, "failed", cause) for job in planned[done:])
                    return
                elif last_kind != "last_row" and done < len(planned):
                    yield planned[done].row(device, "failed", content)
                    done += 1
                    hangs += kind == "silence"
                last_kind = kind
        if hangs == _MOST_HANGS:
            cause = f"{hangs} checks had hung; name the operations to run, or raise --timeout"
            yield from (job.row(device, "not run", cause) for job in planned[done:])
            return
