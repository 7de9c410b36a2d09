"""Runs a backend's own source. A kernel for every backend is written with ``lang.kernel``."""

from collections.abc import Iterable, Sequence

from ._native import core
from .errors import InvalidArgumentError, InvalidDTypeError
from .runtime import Buffer, Queue, Tensor
from .runtime._arguments import integer

__all__ = ["launch"]


def _dimensions(sizes: Sequence[int] | int, name: str) -> list[int]:
    listed = [
        integer(size, name, 33) for size in (sizes if isinstance(sizes, Iterable) else [sizes])
    ]
    if not 1 <= len(listed) <= 3 or min(listed) < 1:
        raise InvalidArgumentError(f"{name} must be one to three positive sizes, got {sizes!r}")
    return listed + [1] * (3 - len(listed))


def launch(
    source: str | bytes,
    entry_point: str,
    args: Sequence[Tensor | Buffer] = (),
    *,
    source_kind: str = "opencl_c",
    queue: Queue | None = None,
    grid: Sequence[int] | int = (1,),
    block: Sequence[int] | int = (1,),
    sync: bool = False,
) -> None:
    """Run `grid` groups of `block` threads on `queue`. Equal source is compiled only once.

    `source_kind` is cuda_cpp, ptx, cubin, hip_cpp, hsaco, opencl_c, opencl_binary, glsl, spirv, msl
    or metallib. The kernel gets `args` in order: as pointers on CUDA, HIP and OpenCL, as set 0's
    storage buffers on Vulkan, and from buffer(0) on Metal. A Vulkan shader states its own block.
    """
    if queue is None:
        raise InvalidArgumentError("launch needs a queue, which says where the source runs")
    if not isinstance(source, str | bytes | bytearray | memoryview):
        raise InvalidDTypeError(f"source must be text or bytes, got {type(source).__name__}")
    if not isinstance(entry_point, str):
        raise InvalidDTypeError(f"entry_point must be a string, got {type(entry_point).__name__}")
    if not isinstance(args, Iterable):
        raise InvalidDTypeError(f"args must be a sequence, got {type(args).__name__}")
    arrays = []
    for position, array in enumerate(args):
        if not isinstance(array, Tensor | Buffer):
            kind = type(array).__name__
            raise InvalidDTypeError(f"args[{position}] must be a Tensor or a Buffer, got {kind}")
        arrays.append(array._open())
    code = source.encode() if isinstance(source, str) else bytes(source)
    groups, threads = _dimensions(grid, "grid"), _dimensions(block, "block")
    core.launch_raw(code, entry_point, str(source_kind), arrays, groups, threads, queue, sync)
