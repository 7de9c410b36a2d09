"""Random kernels give on every backend what they give as plain Python."""

import os
import random
import runpy

import numpy as np
import pytest

from navatala_gpu.lang import kernel

from .harness import run
from .random_kernels import ELEMENTS, Writer, kernel_source, run_as_python

SEEDS = range(int(os.environ.get("NAVATALA_TEST_KERNELS", "12")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_kernel(device, tmp_path, seed):
    is_group = seed % 2 == 1
    body = Writer(random.Random(seed), is_group).body()
    path = tmp_path / "subject.py"
    path.write_text(kernel_source(body, is_group))
    subject = runpy.run_path(str(path))["subject"]
    # PoCL takes minutes over a kernel with both many barriers and many checks.
    if seed % 3 == 2 and (device != "opencl" or not is_group):
        subject = kernel(debug=True)(subject.function)
    numbers = np.random.default_rng(seed)
    a = numbers.integers(-100, 100, ELEMENTS, np.int32)
    x = (numbers.integers(-200, 200, ELEMENTS) / 8).astype(np.float32)
    outputs = np.zeros_like(a), np.zeros_like(x), np.zeros(4, np.int32)
    run(subject, device, seed % 100, a, x, *outputs)
    for actual, expected in zip(
        outputs, run_as_python(body, is_group, seed % 100, a, x), strict=True
    ):
        np.testing.assert_array_equal(actual, expected, err_msg=str(path))
