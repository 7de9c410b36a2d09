"""Each name of navatala-gpu 0.2.0 is here, takes what it took, and does what it did."""

import inspect
import json
import re
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import navatala_gpu as ng
from support import absent_backend, on, run_python

from . import interface

ROOT = Path(__file__).parents[2]
SIGNATURES = {
    **interface.RUNTIME,
    **interface.OTHERS,
    **{name: f"{listed}, {interface.ENDING}" for name, listed in interface.OPERATIONS.items()},
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_every_old_call_binds_as_it_did(name):
    old = inspect.signature(eval(f"lambda {SIGNATURES[name]}: 0", {"Device": lambda: None}))
    new = inspect.signature(attrgetter(name)(ng)).parameters
    new = {key: parameter for key, parameter in new.items() if key != "self"}
    for position, parameter in enumerate(old.parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            assert (list(new)[position], new[parameter.name].kind) == (
                parameter.name,
                parameter.kind,
            )
        assert parameter.default in (parameter.empty, new[parameter.name].default)
    assert all(
        new[key].default is not inspect.Parameter.empty for key in new.keys() - old.parameters
    )


def test_the_names_are_where_they_were():
    assert [getattr(ng, name) for name in interface.TOP_LEVEL] == [ng.__version__, 6, 6]
    assert set(interface.MODULES) <= set(ng.__all__)
    for name in [*interface.RUNTIME, *interface.EXCEPTIONS]:
        owner = name.partition(".")[0]
        assert getattr(ng, owner) is getattr(ng.runtime, owner)
    for owner, names in interface.ATTRIBUTES.items():
        assert set(names) <= set(dir(attrgetter(owner)(ng)))
    for name, base in interface.EXCEPTIONS.items():
        assert {ng.NavatalaError, base} <= set(getattr(ng, name).__mro__)


def test_every_operation_is_listed_and_supported(device):
    assert len(interface.OPERATIONS) == 37
    report = ng.get_capabilities()
    for qualified in interface.OPERATIONS:
        owner, name = qualified.split(".")
        module = getattr(ng, owner)
        dtype = "int32" if name == "fill_range" or "i32" in name else "float32"
        if owner == "graph" or re.match("count_|is_|fill_validity", name):
            dtype = "uint32"
        assert name in module.list_bindings()
        assert getattr(module, name).__doc__
        assert module.supports(name, backend=device.backend, dtype=dtype, available=True)
        assert all(ng.supports(n, backend=b) for n in (name, qualified) for b in interface.BACKENDS)
        assert dtype in report["operations"][qualified]["backends"][device.backend]
        assert dtype in report["linked_operation_support"][qualified][device.backend]
    assert not ng.supports("abacus")
    assert not ng.graph.supports("axpy")


def assert_has_the_keys(report):
    operations = report["operations"].values()
    parts = {
        "report": [report],
        "backend": [report["backends"][name] for name in interface.BACKENDS],
        "memory": [backend["memory"] for backend in report["backends"].values()],
        "operation": operations,
        **{key: [o[key] for o in operations] for key in ("target", "implementation", "syncPolicy")},
    }
    for place, keys in interface.CAPABILITIES.items():
        assert all(set(keys.split()) <= part.keys() for part in parts[place])


def test_capabilities():
    report = json.loads(json.dumps(ng.get_capabilities()))
    assert_has_the_keys(report)
    assert (report["extension_loaded"], report["runtime_mode"]) == (True, "real")
    assert "extension_error" not in report


def test_capabilities_say_why_the_extension_did_not_load():
    code = """
        import json, sys
        sys.modules["navatala_gpu._core"] = None
        assert not ng.supports("axpy") and ng.runtime.get_capabilities is ng.get_capabilities
        print(json.dumps(ng.get_capabilities()))
    """
    report = json.loads(run_python(code))
    assert_has_the_keys(report)
    assert (report["extension_loaded"], report["runtime_mode"]) == (False, "unavailable")
    assert "navatala_gpu._core" in report["extension_error"]
    assert not any(backend["available"] for backend in report["backends"].values())


def test_runtime_objects(device):
    with ng.Device(device.backend) as mine, mine.create_queue(priority=0) as queue:
        with pytest.raises(AttributeError):
            mine.backend = "cuda"
        with mine.create_event() as event, ng.Buffer.empty(12, device=mine) as buffer:
            assert event.is_complete()
            event.record(queue), event.wait(queue), event.synchronize()
            assert (buffer.nbytes, buffer.device, buffer.closed) == (12, device.backend, False)
        host = np.ones(4, "f")
        with ng.Tensor.from_numpy(host, device=device.backend, queue=queue) as tensor:
            host[0] = tensor.to_numpy()[1] = 5
            assert tensor.to_numpy(queue).tolist() == [1] * 4
            assert (tensor.shape, tensor.device, tensor.nbytes) == ([4], device.backend, 16)
            assert ng.Tensor.empty_like(tensor).shape == (4,)
    for resource in (mine, queue, event, buffer, tensor):
        resource.close()
        assert resource.closed
    for spelling, name in interface.DTYPE_SPELLINGS.items():
        assert ng.Tensor.empty((2,), spelling, device.backend).dtype == name


def test_dlpack():
    for name, number in interface.DLPACK_DEVICES.items():
        assert ng.dlpack_backend_device_type(name) == number
        assert ng.dlpack_device_to_backend(number) == name
    assert not ng.can_zero_copy_dlpack("vulkan")
    adapter = ng.DLPackAdapter(ng.Device("cpu"))
    tensor = adapter.from_dlpack(np.ones(2))
    assert adapter.supports_zero_copy_import(tensor) and adapter.supports_zero_copy_export()
    capsule = adapter.to_dlpack(tensor)
    with pytest.raises(ng.NavatalaError, match="export"):
        tensor.close()
    del capsule
    tensor.close()


def test_each_source_kind_belongs_to_its_backend(accelerator):
    queue = ng.Queue(accelerator)
    for backend, kinds in interface.SOURCE_KINDS.items():
        words = "the source is empty" if accelerator == backend else f"runs on {backend}, not"
        for kind in kinds:
            with pytest.raises(ng.InvalidArgumentError, match=words):
                ng.kernels.launch("", "main", source_kind=kind, queue=queue)


def test_linear_algebra(device):
    x, y, c = on(device, [3e30, 4e30], "f"), on(device, [1, 1], "f"), on(device, [[np.nan]], "f")
    assert float(ng.linalg.nrm2(x, on(device, 0, "f"), sync=True)) == pytest.approx(5e30)
    assert ng.linalg.axpy_dispatch(y, y, 2.0, device.backend) is y
    assert ng.linalg.gemm(on(device, [[2]], "f"), on(device, [[3]], "f"), c) is c
    assert c.item() == 6
    a = ng.sparse.CSRMatrix.from_numpy([0, 2], [0, 1], [1, 2], shape=(1, 2), device=device.backend)
    assert (a.shape, a.rows, a.cols, a.nnz, a.backend) == ((1, 2), 1, 2, 2, device.backend)
    assert (a.row_offsets.dtype, a.col_indices.dtype, a.dtype) == ("uint32", "uint32", "float32")
    out = on(device, [0], "f")
    assert ng.sparse.csr_spmv(a.row_offsets, a.col_indices, a.values, y, out, 1, 2, 2) is out
    assert out.item() == a.matvec(y).item() == 9


def test_who_raises_what(device):
    x, closed, queue = on(device, [1, 2], "f"), on(device, [1, 2], "f"), ng.Queue(device)
    closed.close(), queue.close()
    y, axpy = on(device, [1, 2], "f"), ng.linalg.axpy

    def spmv(offsets, columns, nnz=2):
        indices = on(device, offsets, "u4"), on(device, columns, "u4")
        return ng.sparse.csr_spmv(*indices, x, x, y, 2, 2, nnz)

    faults = [
        (ng.InvalidShapeError, lambda: axpy(x, on(device, [[1, 2]], "f"))),
        (ng.InvalidShapeError, lambda: axpy(x, on(device, [1], "f"))),
        (ng.InvalidDTypeError, lambda: axpy(x, on(device, [1, 2], "i4"))),
        (ng.InvalidArgumentError, lambda: spmv([0, 2, 1], [0, 1])),
        (ng.InvalidArgumentError, lambda: spmv([0, 1, 2], [0, 2])),
        (ng.InvalidArgumentError, lambda: spmv([0, 1, 2], [0, 1], -1)),
        (ng.InvalidArgumentError, lambda: ng.Device("abacus")),
        (ng.InvalidArgumentError, lambda: axpy(x, y, backend="abacus")),
        (ng.NotFoundError, lambda: ng.Device(absent_backend())),
        (ng.InvalidHandleError, lambda: axpy(closed, y)),
        (ng.RuntimeFailureError, lambda: axpy(x, y, queue=queue)),
        (PermissionError, lambda: axpy(x, ng.Tensor(y, shape=(2,), readonly=True))),
        (TypeError, lambda: on(device, [True])),
        (TypeError, lambda: on(device, [1j])),
    ]
    if device != "cpu":
        faults.append((ng.InvalidArgumentError, lambda: axpy(x, y, backend="cpu")))
    for error, call in faults:
        with pytest.raises(error):
            call()


def skip_without_opencl():
    if "opencl" not in ng.devices():
        pytest.skip("needs the opencl backend")


@pytest.mark.parametrize("variable", interface.VARIABLES)
def test_each_variable_is_read(variable):
    call = "ng.linalg.gemm(np.eye(2), np.eye(2))" if "GEMM" in variable else "ng.Device()"
    if "OPENCL" in variable:
        skip_without_opencl()
        call = "ng.Device('opencl')"
    code = f"try:\n    {call}\nexcept ng.NavatalaError as error:\n    print(error)"
    # A name that matches nothing is no fault of its own.
    named = "GPU_RUNTIME_OPENCL_" if variable.endswith("_NAME") else variable
    assert named in run_python(code, **{variable: interface.VARIABLES[variable]})


def test_the_opencl_language_and_the_check_of_arguments(tmp_path):
    skip_without_opencl()
    code = """
        queue = ng.Queue("opencl")
        x = ng.asarray(np.int32([0]), queue=queue)
        source = "__kernel void f(__global int* x) { x[0] = __OPENCL_C_VERSION__; }"
        ng.kernels.launch(source, "f", [x], queue=queue)
        print(x.item())
        try:
            ng.kernels.launch("__kernel void g(ulong size) {}", "g", [x], queue=queue)
        except ng.InvalidArgumentError as error:
            print(error)
    """
    # The second run finds the cache of the first.
    settings = {"NAVATALA_GPU_CACHE_DIR": tmp_path, interface.VALIDATE_ARGS: 1}
    for _ in range(2):
        version, refusal = run_python(code, GPU_RUNTIME_OPENCL_CL_STD="CL1.2", **settings).split(
            "\n"
        )
        assert version == "120"
        assert refusal.startswith("parameter 'size' of g must be a __global")


def test_the_build_keeps_its_names():
    project = (ROOT / "CMakeLists.txt").read_text()
    assert "project(navatala_gpu " in project
    assert set(interface.CMAKE_OPTIONS) <= set(re.findall(r"option\((\w+)", project))
    assert "add_library(gpu_runtime SHARED" in (ROOT / "runtime/CMakeLists.txt").read_text()
    assert (ROOT / "runtime/exports.map").read_text().startswith("GPU_RUNTIME_0.1 ")


def test_the_manual_lists_what_is_gone_and_its_example_runs(capsys):
    page = (ROOT / "docs/COMPATIBILITY.md").read_text(encoding="utf-8")
    assert [name for name in interface.NOT_CARRIED_OVER if f"`{name}`" not in page] == []
    example = page.split("```python")[1].split("```")[0]
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)$", example, re.M)
