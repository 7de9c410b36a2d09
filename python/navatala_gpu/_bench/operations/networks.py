"""The layers of neural networks: convolution, softmax and attention."""

import math
from typing import Any

import numpy as np
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

from ... import tensor
from ..checks import close_to, probe_vector, tolerance
from ..data import uniform
from ..entry import FLOATS, NEAR_OUR_CUDA, Case, Problem, Target, operation

_HEADS = 16
_CHECKED_ROWS = 128
_BESIDE_CUDNN = Target("mean_speedup", 0.6), Target("speedup", 0.6)
_LINEAR_MEMORY = Target("memory_ratio", 1.05)
# Every shape in ResNet-50 v1.5: channels, the side of an image, filters, their side, and stride.
_RESNET = [
    (3, 224, 64, 7, 2),
    (64, 56, 64, 1, 1),
    (64, 56, 64, 3, 1),
    (64, 56, 256, 1, 1),
    (256, 56, 64, 1, 1),
    (256, 56, 128, 1, 1),
    (128, 56, 128, 3, 2),
    (256, 56, 512, 1, 2),
    (128, 28, 512, 1, 1),
    (512, 28, 128, 1, 1),
    (128, 28, 128, 3, 1),
    (512, 28, 256, 1, 1),
    (256, 28, 256, 3, 2),
    (512, 28, 1024, 1, 2),
    (256, 14, 1024, 1, 1),
    (1024, 14, 256, 1, 1),
    (256, 14, 256, 3, 1),
    (1024, 14, 512, 1, 1),
    (512, 14, 512, 3, 2),
    (1024, 14, 2048, 1, 2),
    (512, 7, 2048, 1, 1),
    (2048, 7, 512, 1, 1),
    (512, 7, 512, 3, 1),
]


def _label(layer: tuple[int, ...]) -> str:
    channels, side, filters, size, stride = layer
    return f"{{n}}x{channels}x{side}x{side} by {filters} of {size}x{size}, stride {stride}"


@operation(
    *(Case(32, 2, (), _label(at), targets=_BESIDE_CUDNN, options={"layer": at}) for at in _RESNET),
    *(Case(tiny=2, label=_label(at), options={"layer": at}) for at in [(5, 15, 20, 3, 2)]),
    dtypes=FLOATS,
)
def conv2d(n: int, dtype: str, layer: tuple[int, ...]) -> Problem:
    """A layer of ResNet-50, for a batch of n images"""
    channels, side, filters, size, stride = layer
    x = uniform(dtype, n, channels, side, side)
    w = uniform(dtype, filters, channels, size, size, seed=1)
    padding = size // 2
    # It is linear in both, so one mix of the images and one of the filters check every element.
    of_images, of_filters = probe_vector(n), probe_vector(filters)
    image = np.pad(np.einsum("n...,n", x, of_images), [(0, 0), *[(padding, padding)] * 2])
    patches = sliding_window_view(image, (size, size), (1, 2))[:, ::stride, ::stride]
    close = close_to(np.einsum("chwyx,cyx->hw", patches, np.einsum("o...,o", w, of_filters)))
    return Problem(
        (x, w),
        lambda x, w: tensor.conv2d(x, w, None, stride, padding),
        lambda out: close(np.einsum("o...,o", np.einsum("n...,n", out, of_images), of_filters)),
        tolerance(dtype, w[0].size),
        {"PyTorch": lambda torch, x, w: torch.nn.functional.conv2d(x, w, None, stride, padding)},
        flops=2 * n * w.size * patches.shape[1] ** 2,
        route=lambda: None,
    )


def _some_rows(count: int) -> Any:
    return np.unique(np.linspace(0, count - 1, _CHECKED_ROWS).astype(int))


@operation(
    *(
        Case(
            1 << 26,
            1 << 22,
            tiny,
            f"{{n}} in lines of {length}",
            targets=[NEAR_OUR_CUDA],
            options={"length": length},
        )
        for length, tiny in ((128, 4096), (4096, ()), (50_257, ()))
    ),
    dtypes=FLOATS,
)
def softmax(n: int, dtype: str, length: int) -> Problem:
    """The softmax of each line of a matrix of about n elements"""
    x = 8 * uniform(dtype, max(n // length, 1), length)
    rows = _some_rows(len(x))
    expected = scipy.special.softmax(x[rows].astype(np.float64), 1)
    close = close_to(expected, expected + np.finfo(dtype).tiny)
    return Problem(
        (x,),
        tensor.softmax,
        lambda out: close(out[rows]),
        tolerance(dtype),
        {
            "SciPy": lambda _, x: scipy.special.softmax(x, 1),
            "PyTorch": lambda torch, x: torch.softmax(x, 1),
        },
        bytes_moved=2 * x.nbytes,
    )


def _attending(large: int, moderate: int, size: int, causal: bool, *targets: Target) -> Case:
    label = f"{{n}}, head {size}" + ", causal" * causal
    options = {"size": size, "causal": causal}
    return Case(
        large,
        moderate or (),
        33 if size == 64 else (),
        label,
        targets=(*targets, _LINEAR_MEMORY),
        options=options,
    )


@operation(
    _attending(4096, 1024, 64, False, Target("speedup", 0.8)),
    _attending(4096, 1024, 64, True, Target("speedup", 0.8)),
    _attending(16384, 0, 64, False),
    _attending(4096, 1024, 128, False),
    dtypes=FLOATS,
)
def attention(n: int, dtype: str, size: int, causal: bool) -> Problem:
    """Self-attention over n positions, in each of 16 heads"""
    q, k, v = (4 * uniform(dtype, 1, _HEADS, n, size, seed=seed) for seed in range(3))
    rows = _some_rows(n)
    scores = q[:, :, rows].astype(np.float64) @ k.swapaxes(2, 3) / math.sqrt(size)
    if causal:
        scores[..., rows[:, None] < np.arange(n)] = -np.inf
    close = close_to(scipy.special.softmax(scores, 3) @ v)

    def by_torch(torch: Any, *inputs: Any) -> Any:
        return torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=causal)

    return Problem(
        (q, k, v),
        lambda q, k, v: tensor.attention(q, k, v, causal),
        lambda out: close(out[:, :, rows]),
        tolerance(dtype, n),
        {"PyTorch": by_torch},
        flops=(2 if causal else 4) * q.size * n,
        memory_unit=4 * q.nbytes,
    )
