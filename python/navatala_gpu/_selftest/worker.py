"""The process that runs checks on one device, and sends a row for each."""

import zlib
from collections.abc import Iterable

import numpy as np

from .._bench import channel
from .._bench.results import cause_of
from ..runtime import Device
from ..runtime.device import resolve_device
from .comparisons import Comparison
from .plan import Job, jobs
from .report import Row
from .trial import CannotRunError, Trial


def comparisons_of(job: Job, device: Device) -> list[Comparison]:
    if job.dtype == "float64" and not device._open().has_f64:
        raise CannotRunError(f"{device} has no float64")
    # Each has its own data, so what another left in a reused block is never the right answer.
    random = np.random.default_rng(zlib.crc32(f"{job.check.name} {job.dtype}".encode()))
    return list(job.check.compare(Trial(device, job.dtype, random)))


def judge(job: Job, device: Device, comparisons: Iterable[Comparison]) -> Row:
    error, label = max((comparison.error, comparison.label) for comparison in comparisons)
    if error <= job.check.tolerance.of(job.dtype):
        return job.row(device, "passed", error=error)
    return job.row(device, "wrong", label, error)


def run(job: Job, device: Device) -> Row:
    try:
        return judge(job, device, comparisons_of(job, device))
    except CannotRunError as cause:
        return job.row(device, "not run", str(cause))
    except Exception as error:
        return job.row(device, "failed", cause_of(error))


def _main() -> None:
    order, send = channel.connect()
    device = resolve_device(order["device"])
    device.create_queue().close()
    send("ready", True)
    for job in jobs(order["names"])[order["done"] :]:
        row = run(job, device)
        if channel.is_spoiled(device):
            cause = "the device reported a fault afterwards"
            send("last_row", row if row.is_failure else job.row(device, "failed", cause))
            return
        send("row", row)


if __name__ == "__main__":
    _main()
