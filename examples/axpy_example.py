"""y += alpha x from Python, on the CPU and on every GPU."""

import sys

import numpy as np

import navatala_gpu as ng


def run(device: ng.Device) -> bool:
    x = np.arange(100_003, dtype=np.float32)
    y = ng.asarray(np.ones_like(x), device)
    ng.linalg.axpy(ng.asarray(x, device), y, alpha=2.0)
    right = np.array_equal(y.to_numpy(), 1 + 2 * x)
    print(f"[{'ok' if right else 'FAILED'}] {device}: {device.name}")
    return right


gpus = [device for device in ng.devices() if device.is_gpu]
results = [run(device) for device in [ng.Device("cpu"), *gpus]]
if not gpus:
    print("[skip] no GPU was found")
sys.exit(0 if all(results) else 1)
