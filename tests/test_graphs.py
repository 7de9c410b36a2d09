"""Capture and replay."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp

import navatala_gpu as ng
from navatala_gpu import lang, linalg
from navatala_gpu.sparse import CSRMatrix, csr_spmv
from support import on


def vector(device, *values):
    return on(device, values, np.float32)


@lang.kernel
def normalise(x: lang.Array[lang.f32], length: lang.Array[lang.f32], out: lang.Array[lang.f32]):
    for i in lang.parallel(len(x)):
        out[i] = x[i] / length[0]


@lang.kernel
def overwrite(x: lang.Array[lang.i32], value: lang.i32):
    for i in lang.parallel(len(x)):
        x[i] = value


def test_nothing_runs_until_the_launch(device):
    queue, x, y = device.create_queue(), vector(device, 1, 2), vector(device, 0, 0)
    with queue.capture() as graph:
        linalg.axpy(x, y, 2.0, queue=queue)
        linalg.axpy(y, y)
    assert y.to_numpy().tolist() == [0, 0]
    graph.launch()
    assert y.to_numpy().tolist() == [4, 8]
    linalg.axpy(x, x)
    graph.launch(device.create_queue(), sync=True)
    assert y.to_numpy().tolist() == [16, 32]


def test_power_iteration_replays_to_the_same_bits(device, random):
    dense = sp.random(301, 301, 0.05, dtype=np.float32, rng=random).toarray()
    matrix, queue = CSRMatrix.from_scipy(sp.csr_array(dense), device), device.create_queue()

    def step(x):
        y = matrix @ x
        length = linalg.nrm2(y)
        normalise(y, length, x)
        return length

    replayed, direct = (on(device, np.ones(301), np.float32) for _ in range(2))
    with queue.capture() as graph:
        length = step(replayed)
    for _ in range(50):
        graph.launch()
        step(direct)
    np.testing.assert_array_equal(replayed.to_numpy(), direct.to_numpy())
    assert float(length) == pytest.approx(max(abs(np.linalg.eigvals(dense))), rel=1e-5)


@pytest.mark.parametrize("impl", ["auto", "portable"])
def test_products(device, random, impl):
    a = random.integers(0, 3, (270, 270)).astype(np.float32)
    da, dc, queue = on(device, a), on(device, 0 * a), device.create_queue()
    with queue.capture() as graph:
        linalg.gemm(da, da, dc, beta=1.0, impl=impl)
    graph.launch(), graph.launch()
    np.testing.assert_array_equal(dc.to_numpy(), 2 * a @ a)


def test_a_thousand_dependent_kernels_and_a_graph_within_a_graph(device):
    queue, one, total = device.create_queue(), vector(device, 1), vector(device, 0)
    with queue.capture() as inner:
        for _ in range(250):
            linalg.axpy(one, total)
    with device.create_queue().capture() as outer:
        for _ in range(4):
            inner.launch()
    with queue.capture() as empty:
        pass
    inner.close()
    for graph in (outer, empty, outer):
        graph.launch()
    assert float(total) == 2000


def test_a_graph_keeps_its_arrays_and_then_frees_them(device):
    queue, total = device.create_queue(), on(device, 0, np.float32)
    gc.collect()
    before = device.memory_usage().in_use
    x = np.ones(5000, np.float32) if device == "cpu" else on(device, np.ones(5000), np.float32)
    with queue.capture() as graph:
        linalg.dot(x, x, total)
    del x
    others = [on(device, np.full(5000, 9), np.float32) for _ in range(3)]
    graph.launch()
    graph.close()
    assert float(total) == 5000
    del others
    assert device.memory_usage().in_use == before
    with pytest.raises(ng.InvalidHandleError, match="the graph is closed"):
        graph.launch()


REFUSED = {
    "to_numpy": lambda queue, x, event: x.to_numpy(),
    "asarray": lambda queue, x, event: np.asarray(x),
    "float": lambda queue, x, event: float(linalg.dot(x, x)),
    "float of a host result": lambda queue, x, event: float(
        linalg.nrm2(np.ones(2, np.float32), queue=queue)
    ),
    "a result as a scalar": lambda queue, x, event: linalg.axpy(x, x, linalg.dot(x, x)),
    "upload": lambda queue, x, event: ng.Tensor.from_numpy(np.ones(2), queue=queue),
    "sync=True": lambda queue, x, event: linalg.axpy(x, x, sync=True),
    "queue.sync": lambda queue, x, event: queue.sync(),
    "device.sync": lambda queue, x, event: queue.device.sync(),
    "event.record": lambda queue, x, event: event.record(queue),
    "event.wait": lambda queue, x, event: event.wait(queue),
    "event.sync": lambda queue, x, event: event.sync(),
    "another queue": lambda queue, x, event: linalg.axpy(x, x, queue=ng.Queue(queue.device)),
    "debug mode": lambda queue, x, event: lang.kernel(debug=True)(normalise.function)(
        x, x, ng.Tensor.empty_like(x)
    ),
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_readback_or_a_wait_is_refused_and_the_capture_goes_on(device, what):
    queue, x, event = device.create_queue(), vector(device, 1, 2), device.create_event()
    with queue.capture() as graph:
        with pytest.raises(ng.RuntimeFailureError, match="during a capture"):
            REFUSED[what](queue, x, event)
        linalg.axpy(x, x)
    graph.launch()
    assert x.to_numpy().tolist() == [2, 4]


def test_a_capture_that_fails_leaves_the_queue_usable(device):
    queue, x = device.create_queue(), vector(device, 1)
    with pytest.raises(ng.RuntimeFailureError, match="already capturing"), queue.capture() as graph:
        linalg.axpy(x, x)
        with pytest.raises(ng.RuntimeFailureError, match="still being captured"):
            graph.launch()
        with queue.capture():
            pass
    with pytest.raises(ng.RuntimeFailureError, match="its capture ended in an error"):
        graph.launch()
    assert float(linalg.axpy(x, x, queue=queue, sync=True)) == 2


def test_other_threads_go_on_working(device):
    queue, x, y = device.create_queue(), vector(device, 1), vector(device, 5)
    with ThreadPoolExecutor(4) as pool:
        with queue.capture() as graph:
            linalg.axpy(x, y)
            assert pool.submit(lambda: float(linalg.dot(y, y))).result() == 25
            with pytest.raises(ng.RuntimeFailureError, match="another thread is capturing"):
                pool.submit(linalg.axpy, x, y, queue=queue).result()
        list(pool.map(lambda _: graph.launch(device.create_queue()), range(100)))
    assert float(y) == 105


def test_a_graph_stays_on_its_device(accelerator):
    with accelerator.create_queue().capture() as graph:
        pass
    with pytest.raises(ng.InvalidArgumentError, match="but the queue is on cpu"):
        graph.launch(ng.Queue("cpu"))


def test_raw_indices_are_never_replayed_unchecked(device):
    offsets, columns = on(device, [0, 1, 2], np.int32), on(device, [1, 0], np.int32)
    queue, x, y = device.create_queue(), vector(device, 3, 4), vector(device, 0, 0)

    def product():
        csr_spmv(offsets, columns, x, x, y, 2, 2, 2)

    with pytest.raises(ng.RuntimeFailureError, match="for the first time"), queue.capture():
        product()
    product()
    with queue.capture() as graph:
        product()
    linalg.axpy(x, x)
    graph.launch()
    assert y.to_numpy().tolist() == [48, 48]
    overwrite(columns, 10**9)
    with pytest.raises(ng.RuntimeFailureError, match="col_indices may have changed"):
        graph.launch()
