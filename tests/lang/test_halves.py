"""Arrays of 16-bit floats, which a kernel reads and writes as float32."""

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu.lang import Array, KernelError, T, bf16, f16, f32, kernel, parallel
from support import on

BITS = np.arange(1 << 16, dtype=np.uint16)


@kernel(T=(f16, bf16))
def widen(halves: Array[T], floats: Array[f32]):
    for i in parallel(len(floats)):
        floats[i] = halves[i]


@kernel(T=(f16, bf16))
def narrow(floats: Array[f32], halves: Array[T]):
    for i in parallel(len(floats)):
        halves[i] = floats[i]


def value_of(bits, name):
    if name == "float16":
        return bits.view(np.float16).astype(np.float32)
    return (bits.astype(np.uint32) << 16).view(np.float32)


def halves(device, bits, name):
    return ng.Tensor(on(device, bits), shape=bits.shape, dtype=name)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_every_value_is_read_exactly(device, name):
    floats = on(device, np.zeros(BITS.size, np.float32))
    widen(halves(device, BITS, name), floats)
    np.testing.assert_array_equal(floats, value_of(BITS, name))


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_a_store_rounds_to_the_nearest_even(device, name):
    """At each value, and at and beside the midpoint above it."""
    infinity = 0x7C00 if name == "float16" else 0x7F80
    bits = BITS[:infinity]
    low = value_of(bits, name)
    middle = np.float32(low + np.r_[np.diff(low), low[-1] - low[-2]].astype(float) / 2)
    floats = np.r_[low, np.nextafter(middle, 0), middle, np.nextafter(middle, np.inf)]
    floats = np.r_[floats, np.float32([np.inf, 3.4028235e38, 1e-45, np.nan])]
    expected = np.r_[bits, bits, bits + bits % 2, bits + 1, infinity, infinity, 0]
    for sign, sign_bit in [(1, 0), (-1, 0x8000)]:
        out = on(device, np.zeros(floats.size, np.uint16))
        narrow(on(device, sign * floats), ng.Tensor(out, shape=out.shape, dtype=name))
        np.testing.assert_array_equal(out.to_numpy()[:-1], expected | sign_bit)
        assert np.isnan(value_of(out.to_numpy()[-1:], name))


def test_an_update(device):
    @kernel
    def add(x: Array[f16], y: Array[f16]):
        for i in parallel(len(y)):
            y[i] += 2 * x[i]

    y = on(device, np.float16([1, 2048, -3]))
    add(on(device, np.float16([0.25, 0.5, 1e4])), y)
    np.testing.assert_array_equal(y, np.float16([1.5, 2049, 19997]))


def test_it_is_no_type_to_compute_in():
    @kernel
    def convert(x: Array[f16]):
        for i in parallel(len(x)):
            x[i] = f16(1)

    with pytest.raises(KernelError, match="f16 is only for the elements of an argument"):
        convert.source("cuda")
