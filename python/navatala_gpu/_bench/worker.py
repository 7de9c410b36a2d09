"""The process that measures. It takes an Order, and writes a line of JSON for each finding."""

import json
import os
import signal
import sys
import warnings
from contextlib import suppress
from dataclasses import dataclass

from ..errors import NavatalaError
from ..runtime.device import resolve_device
from . import machine, timing
from .measure import Station, measure
from .peers import Peers
from .plan import Selection, jobs
from .results import decode, encode


@dataclass(frozen=True)
class Order:
    """Devices that share sizes and peers, and how many of their jobs are already done."""

    selection: Selection
    devices: list[str]
    threads: int | None = None
    done: int = 0


def _serve(order: Order, channel: int) -> None:
    def send(kind: str, records: object) -> None:
        with open(channel, "w", closefd=False) as stream:
            print(json.dumps({kind: encode(records)}), file=stream)

    devices = [resolve_device(name) for name in order.devices]
    pace = timing.ON_HOST if devices[0] == "cpu" else timing.ON_DEVICE
    peers = Peers(machine.peer_ordinal(devices[0]))
    stations = [Station(device, machine.describe(device, order.threads)) for device in devices]
    for station in stations:
        station.record.peers = peers.versions
        with suppress(MemoryError, NavatalaError):  # The cases may be smaller than the copy.
            station.record.copy_gigabytes_per_second = machine.copy_bandwidth(station.device)
    send("devices", [station.record for station in stations])
    for job in jobs(order.selection, machine.scale_of(devices[0]))[order.done :]:
        rows = measure(job, stations, peers, pace)
        # A fault on a GPU spoils its context for good, so a new process takes over.
        is_spoiled = False
        try:
            for device in devices:
                device.sync()
        except NavatalaError:
            is_spoiled = True
        send("last_rows" if is_spoiled else "rows", rows)
        if is_spoiled:
            return


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Such as PyTorch's on its sparse tensors, or NumPy's on a result that is about to be refused.
    warnings.simplefilter("ignore")
    # What a user's file or a driver prints must not mix with the findings.
    channel = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    _serve(decode(Order, json.loads(sys.argv[1])), channel)


if __name__ == "__main__":
    _main()
