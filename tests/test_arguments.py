"""Where a call runs, what it returns, and how it refuses bad arguments."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import navatala_gpu as ng
from navatala_gpu import linalg
from support import absent_backend, on


def test_numpy_in_gives_numpy_out(device, dtype):
    x, y = np.array([1, 2], dtype), np.array([3, 9, 4], dtype)
    backend = device.backend
    product = linalg.dot(x, y[::2], backend=backend)
    assert (type(product), product.shape, product.dtype, float(product)) == (
        np.ndarray,
        (),
        dtype,
        11,
    )
    linalg.axpy(x[::-1], y[::2], 2, backend)
    assert y.tolist() == [7, 9, 6]
    c = np.asfortranarray(np.ones((2, 3), dtype))
    assert linalg.gemm(x[:, None], y[None, :], c, 1, 1, backend) is c
    assert c.tolist() == [[8, 10, 7], [15, 19, 13]]


def test_tensor_in_gives_tensor_out(device):
    x = on(device, [3.0, 4.0])
    length = linalg.nrm2(x, sync=True)
    assert (type(length), length.device, float(length)) == (ng.Tensor, device, 5)
    assert 4.5 < length == 5 == linalg.nrm2(x, backend=x.device) != 0
    assert f"{length:.1f}" == "5.0"


def test_a_queue_chooses_the_device_for_host_arrays(device):
    with device.create_queue() as queue:
        assert linalg.axpy(np.ones(2), np.ones(2), queue=queue).tolist() == [2, 2]


def test_two_devices_are_refused(accelerator):
    there, here = on(accelerator, [1.0]), np.ones(1)
    with pytest.raises(ng.InvalidArgumentError, match=f"x is on {accelerator}:0, but y is on cpu"):
        linalg.axpy(there, here)
    with pytest.raises(ng.InvalidArgumentError, match="backend is cpu, but x is on"):
        linalg.axpy(there, there, backend="cpu")
    with pytest.raises(ng.InvalidArgumentError, match="the queue is on cpu, but x is on"):
        linalg.axpy(there, there, queue=ng.Queue("cpu"))
    assert (float(there), here[0]) == (1, 1)


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (np.ones(4), {}, ng.InvalidShapeError, r"y must have shape \(4,\) to match x, got \(3,\)"),
        (np.ones((3, 1)), {}, ng.InvalidShapeError, r"x must have rank 1, got shape \(3, 1\)"),
        (np.ones(3, "f4"), {}, ng.InvalidDTypeError, "y must be float32 to match x, got float64"),
        (np.ones(3, "i4"), {}, ng.InvalidDTypeError, "x must be float32 or float64, got int32"),
        (np.ones(3, "f2"), {}, ng.InvalidDTypeError, "got float16"),
        (np.ones(3, bool), {}, TypeError, "x must hold .* got bool"),
        (np.ones(3, complex), {}, TypeError, "x must hold .* got complex128"),
        (np.ones(3, ">f8"), {}, ng.InvalidDTypeError, "x must hold native .* >f8"),
        (np.ones(3, object), {}, ng.InvalidDTypeError, "x must hold"),
        (np.ma.ones(3), {}, ng.InvalidDTypeError, "x is a masked array"),
        (np.zeros(25, "u1")[1:].view("f8"), {}, ng.InvalidArgumentError, "x is not aligned"),
        (np.ones(3, "f8,u1")["f0"], {}, ng.InvalidArgumentError, "x cannot be shared"),
        ([1.0, 2.0, 3.0], {}, ng.InvalidDTypeError, "x must be a Tensor .* got list"),
        (None, {}, ng.InvalidDTypeError, "got NoneType"),
        (np.ones(3), {"alpha": "2"}, ng.InvalidDTypeError, "alpha must be a real number, got str"),
        (np.ones(3), {"alpha": np.complex64(1j)}, ng.InvalidDTypeError, "alpha must be a real"),
        (np.ones(3), {"backend": "gpu"}, ng.InvalidArgumentError, "backend must be .* got 'gpu'"),
        (np.ones(3), {"backend": 3}, ng.InvalidDTypeError, "backend must be a string"),
        (np.ones(3), {"backend": absent_backend()}, ng.NotFoundError, "backend is not available"),
        (np.ones(3), {"queue": 0}, ng.InvalidDTypeError, "queue must be a Queue, got int"),
    ],
)
def test_bad_arguments_leave_the_output_alone(device, x, options, error, message):
    y = np.full(3, 7.0)
    with pytest.raises(error, match=message) as raised:
        linalg.axpy(x, y, **{"backend": device.backend, **options})
    assert isinstance(raised.value, ng.NavatalaError)
    assert y.tolist() == [7, 7, 7]


def test_bad_gemm_arguments():
    a = np.ones((2, 3))
    with pytest.raises(ng.InvalidShapeError, match=r"b must have 3 rows .* got shape \(2, 3\)"):
        linalg.gemm(a, a)
    with pytest.raises(ng.InvalidShapeError, match=r"c must have shape \(2, 2\)"):
        linalg.gemm(a, a.T, np.ones((3, 3)))
    with pytest.raises(ng.InvalidShapeError, match="a must have rank 2"):
        linalg.gemm(a[0], a.T)
    with pytest.raises(ng.InvalidArgumentError, match="beta must be 0 when there is no c"):
        linalg.gemm(a, a.T, beta=1)
    with pytest.raises(
        ng.InvalidArgumentError, match="impl must be auto, vendor, native or portable"
    ):
        linalg.gemm(a, a.T, impl="cublas")


def test_a_result_has_rank_zero():
    with pytest.raises(ng.InvalidShapeError, match="result must have rank 0"):
        linalg.nrm2(np.ones(2), np.ones(2))


@pytest.mark.edge_case("Read-only")
def test_read_only_arrays(device):
    frozen = np.ones(3)
    frozen.flags.writeable = False
    assert linalg.axpy(frozen, np.ones(3), backend=device.backend).tolist() == [2, 2, 2]
    with pytest.raises(PermissionError, match="y is an output, but it is read-only"):
        linalg.axpy(np.ones(3), frozen, backend=device.backend)
    assert frozen.tolist() == [1, 1, 1]


def test_an_output_that_overlaps_itself_is_refused():
    y = np.lib.stride_tricks.as_strided(np.zeros(1), (3,), (0,))
    with pytest.raises(ng.NonContiguousError, match="strides make elements overlap"):
        linalg.axpy(np.ones(3), y)


STEP = st.sampled_from([1, 2, 3, -1, -2])


@settings(max_examples=400)
@given(
    st.integers(1, 5), st.tuples(st.integers(12, 20), STEP), st.tuples(st.integers(12, 20), STEP)
)
def test_overlapping_vectors_give_the_right_answer_or_an_error(n, first, second):
    memory = np.arange(40.0)
    x, y = (memory[start::step][:n] for start, step in (first, second))
    expected = y + x
    try:
        linalg.axpy(x, y)
    except ng.InvalidArgumentError:
        assert np.may_share_memory(x, y)
        assert np.array_equal(memory, np.arange(40))
    else:
        assert first == second or n == 1 or not np.shares_memory(x, y)
        assert np.array_equal(y, expected)


CORNER = st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(1, 2), st.booleans())


@settings(max_examples=400)
@given(CORNER, CORNER)
def test_blocks_are_refused_if_they_share_an_element(first, second):
    memory = np.ones((10, 10))
    a, c = (
        (memory.T if flip else memory)[row : row + 3, col::step][:, :3]
        for row, col, step, flip in (first, second)
    )
    try:
        linalg.gemm(a, np.ones((3, 3)), c)
    except ng.InvalidArgumentError:
        assert np.shares_memory(a, c) or 2 in (first[2], second[2])
    else:
        assert not np.shares_memory(a, c)


def test_closed_arguments(device):
    x, queue = on(device, [1.0]), device.create_queue()
    queue.close()
    with pytest.raises(ng.RuntimeFailureError, match="queue is closed"):
        linalg.nrm2(x, queue=queue)
    x.close()
    with pytest.raises(ng.InvalidHandleError, match="x is closed"):
        linalg.nrm2(x)
