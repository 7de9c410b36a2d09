"""Heat spreads along a rod: a kernel of one's own, replayed as a graph on the best device."""

import numpy as np

import navatala_gpu as ng
from navatala_gpu.lang import Array, f32, kernel, parallel


@kernel
def diffuse(rate: f32, old: Array[f32], new: Array[f32]) -> None:
    for i in parallel(len(new)):
        left = old[max(i - 1, 0)]
        right = old[min(i + 1, len(old) - 1)]
        new[i] = old[i] + rate * (left - 2 * old[i] + right)


heat = np.zeros(1001, np.float32)
heat[500] = 1
queue = ng.Device().create_queue()
a, b = (ng.Tensor.from_numpy(heat, queue=queue) for _ in range(2))

with queue.capture() as two_steps:
    diffuse(0.25, a, b)
    diffuse(0.25, b, a)
for _ in range(500):
    two_steps.launch()

peak, gaussian = a.to_numpy().max(), 1 / np.sqrt(4 * np.pi * 0.25 * 1000)
print(f"after 1,000 steps on {queue.device} the peak is {peak:.5f}; in theory {gaussian:.5f}")
