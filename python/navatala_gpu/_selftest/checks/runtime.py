"""Copies, fills, queues, events and graphs. Their arithmetic is on small integers, so is exact."""

import numpy as np

from ... import _primitives, linalg
from ...runtime import Tensor
from ..comparisons import EXACT, Array, satisfies
from ..entry import Comparisons, check, check_routes
from ..trial import Trial, optional

_LENGTH = 70_001
# From 32 MiB an upload is staged in parts.
_STAGED_BYTES = (33 << 20) + 5
_STEPS = 150  # More than a batch of commands holds.


def _counts(trial: Trial) -> Array:
    return trial.random.integers(1, 100, _LENGTH)


@check("runtime.copy", EXACT, dtypes=["uint8"])
def copy(trial: Trial) -> Comparisons:
    for size in (1, 4099, 300_007, _STAGED_BYTES):
        data = np.frombuffer(trial.random.bytes(size), np.uint8)
        placed, twin = trial.put(data), trial.poisoned(size)
        placed._open().copy_into(twin._open(), None)
        yield trial.same(f"{size} bytes there, across and back", twin, data)


@check_routes("runtime.copy", EXACT, ["strided", "pinned"], ["float32"])
def other_copies(trial: Trial, route: str) -> Comparisons:
    data = trial.typed(trial.reals(67, 131))
    if route == "strided":
        part = data[::-2, 3:]
        yield trial.same("a view of the host's", Tensor.from_numpy(part, device=trial.device), part)
        yield trial.same("a transpose", trial.put(data).T, data.T)
        return
    with optional("no memory of this kind"):
        pinned = Tensor.empty(data.shape, trial.dtype, trial.device, memory="pinned")
    trial.put(data)._open().copy_into(pinned._open(), None)
    yield trial.same("through pinned memory", pinned, data)


@check("runtime.fill", EXACT, dtypes=["int32"])
def fill(trial: Trial) -> Comparisons:
    """Counts start from a fill, here of a block that the allocator has just had back, dirty."""
    for bins in (3, _LENGTH):
        one = trial.put([1])
        trial.poisoned(bins).close()
        yield trial.same(f"{bins} counts", _primitives.bincount(one, bins), np.arange(bins) == 1)


@check("runtime.queues", EXACT, dtypes=["float32"])
def queues(trial: Trial) -> Comparisons:
    """Each step reads what another queue has just written, and no event is given."""
    start = _counts(trial)
    x, y = trial.put(start), trial.put(0 * start)
    with trial.device.create_queue(priority=0) as first, trial.device.create_queue() as second:
        for _ in range(_STEPS):
            linalg.axpy(x, y, queue=first)
            linalg.scal(y, -1, queue=second)
            linalg.scal(x, -1, queue=second)
        yield trial.same("steps in turn", y, _STEPS * start)


@check("runtime.events", EXACT, dtypes=["float32"])
def events(trial: Trial) -> Comparisons:
    start, device = _counts(trial), trial.device
    x, y = trial.put(start), trial.put(start)
    before, after = device.create_event(), device.create_event()
    with device.create_queue() as first, device.create_queue() as second:
        before.record(first)
        for _ in range(_STEPS):
            linalg.axpy(x, y, queue=first)
        after.record(first)
        after.wait(second)
        linalg.scal(y, 2, queue=second, sync=True)
        is_done = [after.is_complete(), second.is_ready()]
    yield trial.same("what is done after a wait", np.array(is_done, int), [1, 1])
    yield trial.same("the steps", y, 2 * (_STEPS + 1) * start)
    with optional("cannot time its work"):
        milliseconds = before.elapsed_ms(after)
    yield satisfies("the time between events", milliseconds, lambda time: time > 0)


@check("runtime.graphs", EXACT, dtypes=["float32"])
def graphs(trial: Trial) -> Comparisons:
    start = _counts(trial)
    x, y = trial.put(start), trial.put(start)
    with trial.device.create_queue() as queue:
        with queue.capture() as graph:
            linalg.axpy(x, y, -3)
            peak = linalg.iamax(y)
        yield trial.same("a capture, which runs nothing", y, start)
        for _ in range(3):
            graph.launch()
        yield trial.same("three launches", y, -8 * start)
        yield trial.same("a result made in the capture", peak, start.argmax())
