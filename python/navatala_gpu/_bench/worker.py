"""The process that measures. It takes an Order, and writes a line of JSON for each finding."""

from contextlib import suppress
from dataclasses import dataclass

from ..errors import NavatalaError
from ..runtime.device import resolve_device
from . import channel, machine, timing
from .codec import decode
from .measure import Station, measure
from .peers import Peers
from .plan import Selection, jobs


@dataclass(frozen=True)
class Order:
    """Devices that share sizes and peers, and how many of their jobs are already done."""

    selection: Selection
    devices: list[str]
    threads: int | None = None
    done: int = 0


def _serve(order: Order, send: channel.Send) -> None:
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
        is_spoiled = any(map(channel.is_spoiled, devices))
        send("last_rows" if is_spoiled else "rows", rows)
        if is_spoiled:
            return


def _main() -> None:
    order, send = channel.connect()
    _serve(decode(Order, order), send)


if __name__ == "__main__":
    _main()
