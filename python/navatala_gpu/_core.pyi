from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

VERSION: str
ABI_VERSION: int
MAX_ARGUMENTS: int
BUILD_COMMIT: str
BUILD_COMPILER: str
BACKENDS: tuple[str, ...]

class Queue:
    def sync(self) -> None: ...
    def is_ready(self) -> bool: ...

class Event:
    def record(self, queue: object, /) -> None: ...
    def wait(self, queue: object, /) -> None: ...
    def sync(self) -> None: ...
    def is_complete(self) -> bool: ...
    def milliseconds_since(self, start: Event, /) -> float: ...

class Device:
    backend: str
    ordinal: int
    label: str
    is_started: bool
    is_usable: bool
    name: str
    driver: str
    compiler: str
    is_gpu: bool
    has_f64: bool
    compute_units: int
    memory_bytes: int
    def free_memory(self) -> int | None: ...
    def memory_usage(self) -> tuple[int, int]: ...
    def trim(self) -> None: ...
    def sync(self) -> None: ...
    def create_queue(self, priority: int, /) -> Queue: ...
    def create_event(self) -> Event: ...

class Array:
    shape: tuple[int, ...]
    dtype: str
    device: Device
    nbytes: int
    readonly: bool
    is_exported: bool
    def frozen(self) -> Array: ...
    def transposed(self) -> Array: ...
    def matrices_transposed(self) -> Array: ...
    def rows(self, start: int, stop: int, /) -> Array: ...
    def packed(self, dtype: str, /) -> Array: ...
    def reinterpret(self, shape: Sequence[int], dtype: str, readonly: bool, /) -> Array: ...
    def copy_to(self, device: Device, queue: object, /) -> Array: ...
    def copy_into(self, target: Array, queue: object, /) -> None: ...

class Pattern: ...

_Parts = tuple[Any, Any, Any, int, int, int, Pattern | None]

class Graph:
    def launch(self, foreign: list[object], queue: object, sync: bool, /) -> None: ...

class UserKernel:
    def __init__(
        self,
        names: list[str],
        is_array: list[bool],
        load: Callable[..., dict[str, Any]],
        call_by_name: Callable[..., None],
        /,
    ) -> None: ...
    def __call__(self, *arguments: object, **named: object) -> None: ...

def begin_capture(queue: Queue, /) -> None: ...
def end_capture(queue: Queue, /) -> Graph: ...
def abandon_capture(queue: Queue, /) -> None: ...
def launch_raw(
    code: bytes,
    entry: str,
    kind: str,
    arrays: list[Array],
    grid: list[int],
    block: list[int],
    queue: object,
    sync: bool,
    /,
) -> None: ...
def kernel_sources(name: str, backend: str, /) -> list[str]: ...
def assembly(backend: str, code: str, entry: str, /) -> str: ...
def spirv(glsl: str, entry: str, /) -> bytes: ...
def is_compiled(backend: str, /) -> bool: ...
def programs_stored() -> int: ...
def find_device(backend: str, ordinal: int, /) -> Device: ...
def probe(backend: str, /) -> tuple[list[Device], str]: ...
def quiesce() -> None: ...
def add_library_directory(path: str, /) -> None: ...
def program_cache_directory() -> str: ...
def manifest_json() -> str: ...
def empty(
    device: Device, shape: Sequence[int], dtype: str, memory: str, queue: object, /
) -> Array: ...
def import_array(obj: object, name: str, queue: object, /) -> Array: ...
def export_array(array: Array, stream: int | None, versioned: bool, is_copy: bool, /) -> Any: ...
def dlpack_device(array: Array, /) -> tuple[int, int]: ...
def live_exports() -> int: ...
def axpy(x: object, y: object, alpha: float, backend: str, queue: object, sync: bool, /) -> Any: ...
def dot(
    x: object, y: object, result: object, backend: str, queue: object, sync: bool, /
) -> Any: ...
def nrm2(x: object, result: object, backend: str, queue: object, sync: bool, /) -> Any: ...
def gemm(
    a: object,
    b: object,
    c: object,
    alpha: float,
    beta: float,
    backend: str,
    queue: object,
    sync: bool,
    impl: str,
    /,
) -> Any: ...
def last_gemm_impl() -> str | None: ...
def gemm_library(device: Device, /) -> tuple[str | None, str]: ...
def scal(x: object, alpha: float, backend: str, queue: object, sync: bool, /) -> Any: ...
def asum(x: object, result: object, backend: str, queue: object, sync: bool, /) -> Any: ...
def iamax(x: object, result: object, backend: str, queue: object, sync: bool, /) -> Any: ...
def gemv(
    a: object,
    x: object,
    y: object,
    alpha: float,
    beta: float,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def ger(
    x: object, y: object, a: object, alpha: float, backend: str, queue: object, sync: bool, /
) -> Any: ...
def syrk(
    a: object,
    c: object,
    alpha: float,
    beta: float,
    backend: str,
    queue: object,
    sync: bool,
    triangle: str,
    impl: str,
    /,
) -> Any: ...
def trsm(
    a: object,
    b: object,
    x: object,
    alpha: float,
    backend: str,
    queue: object,
    sync: bool,
    lower: bool,
    unit: bool,
    side: str,
    impl: str,
    /,
) -> Any: ...
def reduce(x: object, op: str, backend: str, queue: object, sync: bool, /) -> Any: ...
def segmented_reduce(
    x: object, offsets: object, op: str, backend: str, queue: object, sync: bool, /
) -> Any: ...
def scan(
    x: object,
    axis: int | None,
    out: object,
    exclusive: bool,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def sort(
    x: object,
    axis: int,
    descending: bool,
    values: bool,
    indices: bool,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> tuple[Any, Any]: ...
def sort_pairs(
    keys: object, values: object, descending: bool, backend: str, queue: object, sync: bool, /
) -> tuple[Any, Any]: ...
def top_k(
    x: object, k: int, axis: int, largest: bool, backend: str, queue: object, sync: bool, /
) -> tuple[Any, Any]: ...
def compact(
    values: object, flags: object, backend: str, queue: object, sync: bool, /
) -> tuple[Any, Any]: ...
def histogram(values: object, edges: object, backend: str, queue: object, sync: bool, /) -> Any: ...
def bincount(values: object, bins: int, backend: str, queue: object, sync: bool, /) -> Any: ...
def gather(source: object, indices: object, backend: str, queue: object, sync: bool, /) -> Any: ...
def scatter(
    values: object, indices: object, target: object, backend: str, queue: object, sync: bool, /
) -> Any: ...
def fill_random(
    out: object, kind: str, seed: int, stream: int, backend: str, queue: object, sync: bool, /
) -> Any: ...

# A call's backend, queue and sync.
_Where = tuple[str, object, bool]
_Arrays = tuple[object, ...]

def column_reduce(
    arrays: _Arrays, op: str, count: int, is_int32: bool, where: _Where, /
) -> None: ...
def column_fill_null(
    arrays: _Arrays, fill_value: float, count: int, is_int32: bool, where: _Where, /
) -> None: ...
def column_running_sums(arrays: _Arrays, count: int, is_int32: bool, where: _Where, /) -> None: ...
def column_move(
    arrays: _Arrays,
    indices: object,
    input_count: int,
    output_count: int,
    is_scatter: bool,
    is_int32: bool,
    where: _Where,
    /,
) -> None: ...
def column_compact(
    arrays: _Arrays, mask: object, prefix_sum: object, count: int, is_int32: bool, where: _Where, /
) -> None: ...
def column_coalesce(arrays: _Arrays, count: int, where: _Where, /) -> None: ...
def column_copy_if_valid(arrays: _Arrays, count: int, where: _Where, /) -> None: ...
def column_read_mask(
    input_valid: object, output: object, count: int, is_present: bool | None, where: _Where, /
) -> None: ...
def column_fill(
    output: object, pattern: str, value: float, count: int, where: _Where, /
) -> None: ...
def mean_error(
    kind: str, y_true: object, y_pred: object, result: object, count: int | None, where: _Where, /
) -> Any: ...
def explained_share(
    y_true: object,
    y_pred: object,
    means: _Arrays,
    result: object,
    count: int | None,
    where: _Where,
    /,
) -> Any: ...
def vertex_degrees(
    name: str, offsets: object, degrees: object, vertex_count: int | None, where: _Where, /
) -> Any: ...
def einsum(
    subscripts: object,
    operands: tuple[object, ...],
    out: object,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def contract(
    a: object,
    a_modes: object,
    b: object,
    b_modes: object,
    modes: object,
    c: object,
    alpha: float,
    beta: float,
    out: object,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def permute(
    a: object,
    axes: object,
    alpha: float,
    dtype: str | None,
    out: object,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def reduce_axes(
    a: object,
    op: str,
    axes: object,
    keepdims: bool,
    out: object,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def elementwise(
    first: object,
    second: object,
    operands: tuple[object, ...],
    modes: str,
    scales: tuple[float, ...],
    out: object,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def conv2d(
    x: object,
    w: object,
    bias: object,
    stride: object,
    padding: object,
    dilation: object,
    groups: int,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def softmax(x: object, axis: int, backend: str, queue: object, sync: bool, /) -> Any: ...
def attention(
    q: object,
    k: object,
    v: object,
    causal: bool,
    scale: float | None,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def force_route(route: str, tile: int, parts: int, /) -> None: ...
def checked_csr(parts: _Parts, /) -> _Parts: ...
def copy_csr(parts: _Parts, device: Device | None, queue: object, /) -> _Parts: ...
def csr_from_coo(
    down: object, across: object, values: object, rows: int, cols: int, queue: object, /
) -> _Parts: ...
def csr_transpose(parts: _Parts, /) -> _Parts: ...
def csr_diagonal(parts: _Parts, /) -> Any: ...
def csr_add(
    a: _Parts, b: _Parts, alpha: float, beta: float, backend: str, queue: object, sync: bool, /
) -> _Parts: ...
def csr_product(
    a: _Parts, b: _Parts, alpha: float, backend: str, queue: object, sync: bool, /
) -> _Parts: ...
def csr_multiply(
    a: _Parts,
    x: object,
    y: object,
    alpha: float,
    beta: float,
    backend: object,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def csr_solve_triangular(
    a: _Parts,
    b: object,
    x: object,
    lower: bool,
    unit: bool,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def strided_view(
    array: Array, offset: int, shape: Sequence[int], strides: Sequence[int], /
) -> Array: ...

MPI_CALLS: list[str]
MPI_CONSTANTS: list[str]

class Communicator:
    def __init__(
        self, handle: int, handle_size: int, constants: list[int], calls: list[int], /
    ) -> None: ...
    @staticmethod
    def alone() -> Communicator: ...
    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    def device(self, like: Device, /) -> Device: ...
    def traffic(self) -> tuple[int, int, int, int]: ...
    @property
    def moment(self) -> int: ...
    def all_reduce(self, values: NDArray[np.float64], reduction: str) -> None: ...
    def deliver(self, parcels: dict[int, bytes], /) -> dict[int, bytes]: ...

class Scope:
    def __init__(
        self,
        ranks: Communicator,
        name: str,
        kinds: tuple[type[BaseException], ...],
        describe: Callable[[BaseException], tuple[int, bytes]],
        /,
    ) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *details: object) -> None: ...

# With several ranks, the parts have one more item, which the other calls on a matrix take along.
def distribute(ranks: Communicator, parts: _Parts, device: object, /) -> tuple[_Parts, int]: ...

class Amg:
    def __init__(
        self, parts: _Parts, near_nullspace: object, device: object, options: dict[str, Any], /
    ) -> None: ...
    def update(self, parts: _Parts, device: object, /) -> None: ...
    def apply(self, b: object, device: object, /) -> Any: ...
    def summary(self) -> dict[str, Any]: ...

def solve(
    matrix: object,
    precond: object,
    b: object,
    x0: object,
    dtype: str,
    device: object,
    options: dict[str, Any],
    /,
) -> tuple[Any, list[dict[str, Any]]]: ...

_Patch = tuple[str, int, int, bool]
_Reals = NDArray[np.float64]

class Mesh:
    def __init__(
        self,
        points: _Reals,
        face_offsets: NDArray[np.int32],
        face_points: NDArray[np.int32],
        owner: NDArray[np.int32],
        neighbour: NDArray[np.int32],
        patches: Sequence[_Patch],
        /,
    ) -> None: ...
    @staticmethod
    def box(cells: Sequence[int], size: Sequence[float], /) -> Mesh: ...
    def arrays(self) -> dict[str, NDArray[Any]]: ...
    def patches(self) -> list[_Patch]: ...

def apply_operator(
    name: str,
    mesh: Mesh,
    field: object,
    conditions: Sequence[tuple[str, bool, _Reals]],
    on_faces: object,
    scheme: str,
    scale: float,
    backend: str,
    queue: object,
    sync: bool,
    /,
) -> Any: ...
def boundary_table(
    mesh: Mesh, settings: dict[str, Any], alpha: _Reals, velocity: _Reals, /
) -> dict[str, Any]: ...

class Flow:
    def __init__(
        self, mesh: Mesh, settings: dict[str, Any], device: Device, use_float32: bool, /
    ) -> None: ...
    @staticmethod
    def on_part(
        part: object,
        settings: dict[str, Any],
        device: Device,
        use_float32: bool,
        ranks: Communicator,
        /,
    ) -> Flow: ...
    def start(self, alpha: _Reals, velocity: _Reals, time: float, /) -> None: ...
    def resume(self, state: dict[str, _Reals], /) -> None: ...
    def active_faces(self) -> int: ...
    def step(self, dt: float | None, /) -> None: ...
    def step_towards(self, until: float, /) -> bool: ...
    def progress(self) -> tuple[float, int, float, float, int]: ...
    def alpha(self) -> _Reals: ...
    def velocity(self) -> _Reals: ...
    def pressure(self) -> _Reals: ...
    def checkpoint(self) -> dict[str, _Reals]: ...
