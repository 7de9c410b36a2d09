"""The results as CSV. Each line stands alone, so that files from several machines can be joined."""

import csv
import io

from . import wording
from .codec import encode
from .results import DeviceRecord, Results, Row

_OF_ROW = (
    *("operation", "case", "size", "dtype", "device", "status", "route", "error", "seconds"),
    *("spread", "first_call_seconds", "rate", "unit", "share_of_copy", "share_of_cuda"),
    *("temporary_bytes", "memory_ratio", "bytes_per_cell", "iterations", "best_peer", "speedup"),
)
_OF_DEVICE = {
    "backend": "backend",
    "device_name": "name",
    "threads": "threads",
    "driver": "driver",
    "kernel_compiler": "compiler",
    "copy_gigabytes_per_second": "copy_gigabytes_per_second",
}
_OF_RUN = ("compiler", "version", "commit", "date")
_HEADS = (*_OF_ROW, "best_peer_seconds", "targets", "remarks", *_OF_DEVICE, *_OF_RUN)


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(value, str):
        return encode(value)
    text = "".join(c if c.isprintable() else " " for c in value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _cells(row: Row, device: DeviceRecord, results: Results) -> list[object]:
    return [
        *(getattr(row, name) for name in _OF_ROW),
        min(row.peer_seconds.values(), default=None),
        wording.COLUMNS["target"](row),
        "; ".join(wording.remarks(row)),
        *(getattr(device, name) for name in _OF_DEVICE.values()),
        *(getattr(results, name) for name in _OF_RUN),
    ]


def to_csv(results: Results) -> str:
    devices, text = {device.label: device for device in results.devices}, io.StringIO()
    # Quoted, so that a reader who splits at semicolons still finds each text in one cell.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_HEADS)
    for row in results.rows:
        writer.writerow(map(_inert, _cells(row, devices[row.device], results)))
    return text.getvalue()
