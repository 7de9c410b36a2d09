"""Refusals, plans, graphs, threads and interrupts."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import tensor
from navatala_gpu.tensor import attention, contract, conv2d, einsum, elementwise, permute, reduce
from support import on, run_python, view


def ones(*shape, dtype="f"):
    return np.ones(shape, dtype)


A, B, IMAGES, FILTERS = ones(2, 3), ones(3, 4), ones(1, 4, 5, 5), ones(6, 4, 3, 3)
SHAPE, ARGUMENT, DTYPE = ng.InvalidShapeError, ng.InvalidArgumentError, ng.InvalidDTypeError
REFUSALS = [
    (
        SHAPE,
        "mode 'k' has extent 3 in operand 0, but 2 in operand 1",
        lambda: einsum("ik,kj", A, A),
    ),
    (SHAPE, "the broadcast axis -1 has extent 3", lambda: einsum("...,...", A, B[:2])),
    (SHAPE, "mode 'i' is repeated in operand 0 with the extents 2 and 3", lambda: einsum("ii", A)),
    (SHAPE, "operand 1 has shape (3, 4), but its subscripts 'k'", lambda: einsum("ik,k", A, B)),
    (SHAPE, "subscripts 'i...jk' have 3 modes", lambda: einsum("i...jk", A)),
    (SHAPE, "mode 'j' has extent 3 in the input, but 4", lambda: einsum("ij", A, out=ones(2, 4))),
    (SHAPE, "out must have shape (2,)", lambda: einsum("ij->i", A, out=ones(2, 1))),
    (SHAPE, "at most 12 axes", lambda: einsum("abcdefg,hijklmn", *[ones(*[1] * 7)] * 2)),
    (ARGUMENT, "mode 'z' of the output is in no input", lambda: einsum("ij->z", A)),
    (ARGUMENT, "mode 'i' is repeated in the output", lambda: einsum("ij->ii", A)),
    (ARGUMENT, "are for 2 operands, got 1", lambda: einsum("ij,jk", A)),
    (ARGUMENT, "are for 1 operand, got 0", lambda: einsum("")),
    (ARGUMENT, "'i1' of operand 0 must be letters", lambda: einsum("i1", A)),
    (ARGUMENT, "'ié' of operand 0 must be letters", lambda: einsum("ié", A)),
    (ARGUMENT, "'i..' of operand 0", lambda: einsum("i..", A)),
    (ARGUMENT, "at most one '...'", lambda: einsum("...i...", A)),
    (ARGUMENT, "'i->j' of the output", lambda: einsum("ij->i->j", A)),
    (ARGUMENT, "needs a '...'", lambda: einsum("i...->i", A)),
    (ARGUMENT, "from 0 to 51, got 52", lambda: einsum(A, [0, 52])),
    (DTYPE, "a string of subscripts first", lambda: einsum(A, B)),
    (DTYPE, "operand 1 must be float32 to match", lambda: einsum("ik,kj", A, B.astype("d"))),
    (DTYPE, "operand 0 must be float16, bfloat16", lambda: einsum("ij", A.astype("i"))),
    (SHAPE, "mode 5 has extent 3 in a, but 1 in b", lambda: contract(A, (0, 5), B[:1], (5, 1), ())),
    (SHAPE, "a has shape (2, 3), so it needs 2 modes", lambda: contract(A, "i", B, "kj", "j")),
    (
        SHAPE,
        "mode 'j' has extent 4 in the input, but 3 in c",
        lambda: contract(A, "ik", B, "kj", "ij", A),
    ),
    (ARGUMENT, "no c", lambda: contract(A, "ik", B, "kj", "ij", beta=1)),
    (ARGUMENT, "a mode of b_modes must be a letter", lambda: contract(A, "ik", B, "k,", "i")),
    (DTYPE, "modes must be a string", lambda: contract(A, "ik", B, "kj", None)),
    (ARGUMENT, "axis 1 is repeated", lambda: permute(A, (1, -1))),
    (ARGUMENT, "each of the 2 axes of a, got 1", lambda: permute(A, (1,))),
    (SHAPE, "has no axis 2", lambda: permute(A, (0, 2))),
    (DTYPE, "the result must be float16, bfloat16", lambda: permute(A, dtype="int32")),
    (DTYPE, "a must be float16", lambda: permute(A.astype("i"), alpha=2)),
    (DTYPE, "out must be float64", lambda: permute(A, dtype="float64", out=ones(3, 2))),
    (ARGUMENT, "op must be one of sum, min, max", lambda: reduce(A, "mean")),
    (SHAPE, "mode 1 of a is empty", lambda: reduce(ones(2, 0), "max", 1)),
    (SHAPE, "out must have shape (2, 1)", lambda: reduce(A, axes=1, keepdims=True, out=ones(2))),
    (DTYPE, "an axis must be an integer", lambda: reduce(A, axes=0.5)),
    (SHAPE, "the broadcast axis -2 has extent 2 in a", lambda: elementwise("add", A, ones(3, 3))),
    (
        ARGUMENT,
        "mode 'j' of a is not in the output",
        lambda: elementwise("add", A, A, modes="ij,ij->i"),
    ),
    (ARGUMENT, "after '->'", lambda: elementwise("add", A, A, modes="ij,ij")),
    (ARGUMENT, "op must be one of", lambda: elementwise("pow", A, A)),
    (ARGUMENT, "2 inputs need 1 in op, got 2", lambda: elementwise(("add", "mul"), A, A)),
    (ARGUMENT, "a number for each input", lambda: elementwise("add", A, A, scales=(1,))),
    (SHAPE, "x has 4 channels, but w", lambda: conv2d(IMAGES, FILTERS, groups=2)),
    (
        SHAPE,
        "the width of x is 5 with its padding",
        lambda: conv2d(IMAGES, FILTERS, dilation=(1, 3)),
    ),
    (SHAPE, "bias must have shape (6,)", lambda: conv2d(IMAGES, FILTERS, ones(5))),
    (SHAPE, "x must be (batch, channels", lambda: conv2d(A, FILTERS)),
    (ARGUMENT, "divide the 6 filters", lambda: conv2d(IMAGES, FILTERS, groups=4)),
    (ARGUMENT, "stride must be from 1", lambda: conv2d(IMAGES, FILTERS, stride=(1, 0))),
    (ARGUMENT, "padding must be from 0", lambda: conv2d(IMAGES, FILTERS, padding=-1)),
    (ARGUMENT, "needs a stride of 1", lambda: conv2d(IMAGES, FILTERS, None, 2, "same")),
    (SHAPE, "has no axis -3", lambda: tensor.softmax(A, -3)),
    (SHAPE, "the head size must be", lambda: attention(A, B, B)),
    (SHAPE, "the length must be", lambda: attention(A, A, B)),
    (SHAPE, "axis -3 does not broadcast", lambda: attention(ones(4, 2, 3), *[ones(3, 2, 3)] * 2)),
    (ARGUMENT, "scale must be finite", lambda: attention(A, A, A, scale=np.inf)),
    (DTYPE, "causal must be True or False", lambda: attention(A, A, A, A)),
]


@pytest.mark.parametrize(
    ("error", "words", "call"), REFUSALS, ids=[words for _, words, _ in REFUSALS]
)
def test_a_refusal_names_its_cause(error, words, call):
    with pytest.raises(error, match=re.escape(words)):
        call()


def test_an_output_must_not_overlap_an_input(device):
    a = on(device, [[1, 2], [3, 4]], "f")
    row = view(a, 0, (2,), (1,))
    for call in (
        lambda: permute(a, out=a),
        lambda: einsum("ik,kj", a, a, out=a),
        lambda: reduce(a, axes=0, out=row),
        lambda: elementwise("add", a, a, modes="ij,ji->ij", out=a),
        lambda: elementwise("add", a, row, out=a),
    ):
        with pytest.raises(ng.InvalidArgumentError, match="overlaps"):
            call()
    assert a.to_numpy().tolist() == [[1, 2], [3, 4]]


def test_a_product_that_fails_leaves_the_output(monkeypatch):
    monkeypatch.setenv("NAVATALA_GPU_GEMM_IMPL", "native")
    a, out = ones(256, 256, dtype="e"), np.zeros((256, 256), "e")
    with pytest.raises(ng.UnsupportedBackendError):
        contract(a, "ik", a, "kj", "ij", a, out=out)
    assert not out.any()


def test_more_elements_than_a_kernel_can_count_are_refused():
    huge = np.broadcast_to(np.float32(1), (70_000, 70_000))
    for call in (lambda: reduce(huge), lambda: einsum("i,j", huge[0], huge[0])):
        with pytest.raises(ng.NavatalaError, match="the limit is"):
            call()


def test_host_arrays_travel_to_the_backend_and_back(device, random):
    a, out = random.integers(-4, 5, (6, 7)).astype("f"), np.zeros((6, 6), "f")[::-1]
    contract(a, "ik", a.T, "kj", "ij", out, out=out, backend=device.backend)
    np.testing.assert_array_equal(out, a @ a.T)
    np.testing.assert_array_equal(reduce(a.T, "max", 0, device.backend), a.max(1))


def test_a_plan_is_kept_until_the_cache_is_emptied(device):
    a, out = on(device, ones(50, 60)), on(device, ones(60, 50))

    def in_use():
        device.sync()
        return device.memory_usage().in_use

    device.empty_cache()
    before = in_use()
    permute(a, out=out)
    planned = in_use()
    permute(on(device, ones(50, 60)), out=out)
    assert before < planned == in_use()
    device.empty_cache()
    assert in_use() == before


def test_old_plans_are_dropped():
    cpu = ng.Device("cpu")
    held = []
    for first in (2, 1502):
        for length in range(first, first + 1500):
            assert reduce(ones(length)) == length
        held.append(cpu.memory_usage().in_use)
    assert held[1] == held[0]


def test_a_graph_keeps_the_plans_that_it_made(device, random):
    values = random.integers(-4, 5, (9, 10, 11)).astype("f")
    a, queue = on(device, values), device.create_queue()
    device.empty_cache()
    with queue.capture() as graph:
        result = reduce(einsum("ijk,kji->ij", a, permute(a)), "max", 0)
    device.empty_cache()
    for factor in (1, 2):
        elementwise("mul", a, on(device, factor, "f"), out=a)
        graph.launch()
        np.testing.assert_array_equal(result, ((factor * values) ** 2).sum(2).max(0))


def test_threads_share_plans(device):
    def work(seed):
        queue = device.create_queue()
        for rows in range(2, 12):
            values = np.random.default_rng(seed).standard_normal((rows, 33), "f")
            result = permute(on(device, values), queue=queue)
            np.testing.assert_array_equal(result, values.T)
            if seed == rows:
                device.empty_cache()

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(work, range(8)))) == 8


def test_attention_keeps_no_scores():
    code = """
        import resource
        q = np.ones((12_000, 4), "f")
        ng.tensor.attention(q[:9], q, q)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        result = ng.tensor.attention(q, q, q, causal=True)
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before
        print(np.allclose(result, 1), grown < 1.1)
    """
    assert run_python(code) == "True True"


@pytest.mark.parametrize(
    "call", ["attention(x, x, x)", "conv2d(x[None], x[None, None, :900, :900])"]
)
def test_an_interrupt_stops_a_long_call(call):
    code = f"""
        import signal
        from navatala_gpu.tensor import attention, conv2d, reduce
        x = np.ones((30_000, 1000), "f")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        try:
            {call}
        except KeyboardInterrupt:
            print(reduce(x[0]))
    """
    assert run_python(code) == "1000.0"
