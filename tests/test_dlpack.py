"""DLPack with host memory."""

import ctypes
import sys
import threading
import weakref

import numpy as np
import pytest

import navatala_gpu as ng
from navatala_gpu import linalg
from support import POINTER_BACKENDS, on


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class DLManagedTensor(ctypes.Structure):
    _fields_ = [("tensor", DLTensor), ("context", ctypes.c_void_p), ("deleter", Deleter)]


class LegacyProducer:
    """Knows no max_version, gives no strides, and counts how often it is released."""

    def __init__(self, values, length, byte_offset=0, device_type=1):
        self.values, self.device_type, self.released = values, device_type, 0
        self.shape = (ctypes.c_int64 * 1)(length)
        tensor = DLTensor(
            values.ctypes.data, (device_type, 0), 1, 2, 32, 1, self.shape, None, byte_offset
        )
        self.managed = DLManagedTensor(tensor, None, Deleter(self.release))

    def release(self, _):
        self.released += 1

    def __dlpack_device__(self):
        return self.device_type, 0

    def __dlpack__(self, stream=None):
        signature = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        )
        new = signature(("PyCapsule_New", ctypes.pythonapi))
        return new(ctypes.addressof(self.managed), b"dltensor", None)


@pytest.mark.edge_case("byte_offset, negative strides")
def test_byte_offset_in_a_legacy_capsule():
    producer = LegacyProducer(np.arange(4, dtype=np.float32), 2, byte_offset=8)
    assert ng.asarray(producer).to_numpy().tolist() == [2, 3]
    result = linalg.dot(producer, producer)
    assert (type(result), float(result), producer.released) == (ng.Tensor, 13, 3)


@pytest.mark.edge_case("Lifetime")
def test_an_owner_is_released_once_from_another_thread():
    producer = LegacyProducer(np.ones(1, np.float32), 1)
    tensors = [ng.asarray(producer)]
    assert producer.released == 0
    thread = threading.Thread(target=tensors.clear)
    thread.start()
    thread.join()
    assert producer.released == 1


def test_memory_that_cannot_be_shared_is_refused():
    with pytest.raises(ng.UnsupportedBackendError, match="x is on DLPack device type 7"):
        linalg.nrm2(LegacyProducer(np.ones(1, np.float32), 1, device_type=7))


@pytest.mark.edge_case("byte_offset, negative strides")
def test_negative_strides_both_ways():
    tensor = ng.asarray(np.arange(4.0)[::-1])
    assert tensor.to_numpy().tolist() == np.from_dlpack(tensor).tolist() == [3, 2, 1, 0]


@pytest.mark.edge_case("Lifetime")
def test_a_view_keeps_its_producer_alive():
    source = np.arange(5.0)
    alive, tensor = weakref.ref(source), ng.asarray(source)
    del source
    assert tensor.to_numpy().tolist() == [0, 1, 2, 3, 4]
    tensor.close()
    assert alive() is None


def test_an_export_keeps_the_memory_alive():
    exported = np.from_dlpack(on("cpu", np.arange(1000.0)))
    on("cpu", np.zeros(1000))
    np.testing.assert_array_equal(exported, np.arange(1000))


def test_calls_hold_no_references():
    x, wrong = np.ones(3), np.ones(3, complex)
    before = sys.getrefcount(x), sys.getrefcount(wrong)
    for _ in range(100):
        linalg.dot(x, x)
        with pytest.raises(TypeError):
            linalg.dot(x, wrong)
    assert (sys.getrefcount(x), sys.getrefcount(wrong)) == before


@pytest.mark.parametrize("version", [None, (1, 0)])
@pytest.mark.edge_case("Lifetime")
def test_unconsumed_capsules_are_freed(version):
    cpu = ng.Device("cpu")
    before = ng.get_capabilities()["live_dlpack_exports"], cpu.memory_usage().in_use
    for _ in range(10_000):
        ng.Tensor.empty(1000, device=cpu).to_dlpack(max_version=version)
    assert (ng.get_capabilities()["live_dlpack_exports"], cpu.memory_usage().in_use) == before


def test_a_capsule_is_consumed_once():
    capsule = on("cpu", [1.0]).to_dlpack()
    assert float(ng.Tensor.from_dlpack(capsule)) == 1
    with pytest.raises(ng.InvalidArgumentError, match="already used"):
        ng.Tensor.from_dlpack(capsule)


def test_an_exported_tensor_cannot_be_closed():
    tensor = on("cpu", [1.0])
    exported = np.from_dlpack(tensor)
    with pytest.raises(ng.RuntimeFailureError, match="DLPack export"):
        tensor.close()
    del exported
    tensor.close()
    assert tensor.closed


def test_read_only_survives_the_round_trip():
    tensor = ng.asarray(np.frombuffer(bytes(8)))
    assert tensor.readonly
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="legacy capsule"):
        tensor.__dlpack__()


@pytest.mark.edge_case("Read-only")
def test_a_read_only_capsule_is_only_an_input(device):
    class Foreign:
        """NumPy's own arrays do not come by a capsule."""

        values = np.frombuffer(np.ones(3).tobytes())
        __dlpack__, __dlpack_device__ = values.__dlpack__, values.__dlpack_device__

    assert linalg.axpy(Foreign(), np.ones(3), backend=device.backend).tolist() == [2, 2, 2]
    with pytest.raises(PermissionError, match="y is an output, but it is read-only"):
        linalg.axpy(np.ones(3), Foreign(), backend=device.backend)
    assert Foreign.values.tolist() == [1, 1, 1]


def test_export_by_copy(device):
    tensor = on(device, [1.0, 2.0])
    copied = np.from_dlpack(tensor, device="cpu", copy=True)
    linalg.axpy(tensor, tensor, sync=True)
    assert copied.tolist() == [1, 2]
    if device not in POINTER_BACKENDS:
        with pytest.raises(BufferError, match=f"{device} memory cannot be shared"):
            np.from_dlpack(tensor)


def test_device_numbers_and_zero_copy_questions():
    assert ng.dlpack_backend_device_type("cuda_managed") == 13
    assert ng.dlpack_device_to_backend(10) == "hip"
    assert ng.can_zero_copy_dlpack(np.ones(1), "cpu", dtype="float32")
    assert ng.can_zero_copy_dlpack("cuda") == ("cuda" in ng.devices())
    assert not ng.can_zero_copy_dlpack("cpu", "cuda")
    assert not ng.can_zero_copy_dlpack("opencl")
    adapter = ng.DLPackAdapter(ng.Device("cpu"))
    assert adapter.supports_zero_copy_import("cpu")
    assert not adapter.supports_zero_copy_export(dtype="complex64")
    assert float(adapter.from_dlpack(adapter.to_dlpack(on("cpu", [4.0])))) == 4
