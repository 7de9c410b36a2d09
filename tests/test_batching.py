"""What Vulkan's batches, staging and shared allocations must get right. Any backend should too."""

import numpy as np

from navatala_gpu import linalg
from support import on, run_python


def test_more_calls_than_the_batches_in_flight_hold(accelerator):
    one, total = (on(accelerator, [value], np.float32) for value in (1, 0))
    for _ in range(5000):
        linalg.axpy(one, total)
    assert float(total) == 5000


def test_copies_that_take_several_trips(accelerator, random):
    data = random.integers(0, 256, (25 << 20) + 3, np.uint8)
    np.testing.assert_array_equal(on(accelerator, data).to_numpy(), data)


def test_more_small_arrays_than_a_driver_may_allocate(accelerator):
    arrays = [on(accelerator, [number] * (1 + number % 300), np.int32) for number in range(4200)]
    del arrays[::2]
    accelerator.empty_cache()
    assert all((a.to_numpy() == 2 * number + 1).all() for number, a in enumerate(arrays))


LONG_LOOP = """
from navatala_gpu.lang import *
@kernel
def add_up(x: Array[i32], out: Array[i32]):
    for i in parallel(len(out)):
        for j in range(len(x)):
            out[i] += x[j]
"""


def test_a_long_loop_is_right_or_an_error(vulkan, tmp_path):
    (tmp_path / "long.py").write_text(LONG_LOOP)
    code = f"""
        import runpy
        add_up = runpy.run_path("{tmp_path}/long.py")["add_up"]
        for n in (50_000, 100_000):
            out = np.zeros(1, np.int32)
            try:
                add_up(np.ones(n, "i"), out, backend="vulkan")
                print(out[0])
            except ng.GpuRuntimeError as error:
                print(error)
    """
    short, long = run_python(code).splitlines()
    assert short == "50000"
    assert long == "100000" or ("llvmpipe" in vulkan.name and "after 65,535 iterations" in long)
