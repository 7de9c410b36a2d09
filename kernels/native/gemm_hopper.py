"""The GEMM for the matrix cores of NVIDIA's Hopper, in PTX.

CUDA, OpenCL and Vulkan all take PTX there, and only CUDA's own language reaches these instructions.
Its portable twin is blas.gemm_device.

The operands are lines, as gemm.py describes them. A job is a tile of one matrix of c. It sums all
of k, or, where `parts` is more than 1, `part_depth` of it into a matrix of its own. Each group
stays for many jobs: one of its threads fetches slabs, while eight warps multiply those before.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

from .ptx.patches import SIZES, STRIP_BYTES, WARPS, DoublePatch, HalfPatch, Patch, Result
from .ptx.slabs import LINE_BYTES, MAP_BYTES, SLAB_ALIGNMENT, Operand, Ring, publish_map
from .ptx.writer import Register, Writer, at

TILE_ROWS = 128
HALF_TILE_COLUMNS = 256
DOUBLE_TILE_COLUMNS = 128
# Registers are shared out by fours of warps, so the thread that fetches has four to itself.
THREADS = 32 * (WARPS + 4)
RING_BYTES = 192 * 1024
# Jobs go down a band of this many tiles before they go across, so that they share the cache.
BAND = 16

EXPORTS = {
    "hopper_tile_rows": TILE_ROWS,
    "hopper_half_tile_columns": HALF_TILE_COLUMNS,
    "hopper_double_tile_columns": DOUBLE_TILE_COLUMNS,
    "hopper_line_bytes": LINE_BYTES,
    # A group's part of `maps`: one for a, one for b, and room to align them.
    "hopper_map_bytes": 3 * MAP_BYTES,
}

_KINDS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64", "int32": "f32"}
_ARGUMENTS = [
    *((name, "int32", "value") for name in ("groups", "batches", "parts", "m", "n", "k")),
    ("part_depth", "int32", "value"),
    ("alpha", "float64", "value"),
    ("beta", "float64", "value"),
    ("a", "Operand", "read"),
    *((name, "int32", "value") for name in ("a_batch_step", "a_pitch")),
    ("b", "Operand", "read"),
    *((name, "int32", "value") for name in ("b_batch_step", "b_pitch")),
    ("c", "Result", "read_write"),
    *((f"c_{name}", "int32", "value") for name in ("start", "batch_step", "row_step", "col_step")),
    ("maps", "int32", "read_write"),
]


@dataclass
class _Job:
    matrix: Register
    batch: Register
    top: Register
    left: Register
    first_k: Register
    end_k: Register


class _Gemm:
    def __init__(self, instance: dict[str, Any], backend: str) -> None:
        w = self.w = Writer()
        types, layouts = instance["dtypes"], instance["constants"]
        self.operand, self.result = _KINDS[types["Operand"]], _KINDS[types["Result"]]
        self.given = given = {
            name: w.scalar_parameter(name, dtype)
            if access == "value"
            else w.array_parameter(
                name, SIZES[_KINDS[types.get(dtype, dtype)]], backend == "opencl"
            )
            for name, dtype, access in _ARGUMENTS
        }
        columns = DOUBLE_TILE_COLUMNS if self.operand == "f64" else HALF_TILE_COLUMNS
        self.a, self.b = (
            Operand(
                *(given[name], given[f"{name}_batch_step"], given[f"{name}_pitch"], given[extent]),
                *(side, SIZES[self.operand], layouts[f"{name}_along_k"]),
            )
            for name, extent, side in (("a", "m", TILE_ROWS), ("b", "n", columns))
        )
        self.down, self.across = given["m"].ceil_div(TILE_ROWS), given["n"].ceil_div(columns)
        self.jobs = given["batches"] * given["parts"] * self.down * self.across
        self.thread, self.group = w.variable("%tid.x"), w.variable("%ctaid.x")
        self.lane = self.thread % 32
        # The shuffle tells the compiler that a warp's lanes agree.
        self.warp = w.make("s32", "shfl.sync.idx.b32", self.thread // 32, 0, 31, -1)

        stage_bytes = self.a.slab_bytes + self.b.slab_bytes
        slabs = w.variable("memory", "u32").ceil_div(SLAB_ALIGNMENT) * SLAB_ALIGNMENT
        self.ring = Ring(w, slabs, RING_BYTES // stage_bytes, stage_bytes)
        self.drafts = slabs + (RING_BYTES + MAP_BYTES)
        self.strips = self.drafts + 2 * MAP_BYTES

    def _job(self, number: Register) -> _Job:
        given = self.given
        matrix, tile = number // (self.down * self.across), number % (self.down * self.across)
        band_top = tile // (self.across * BAND) * BAND
        height, within = (self.down - band_top).at_most(BAND), tile - band_top * self.across
        first_k = matrix % given["parts"] * given["part_depth"]
        return _Job(
            matrix,
            matrix // given["parts"],
            (band_top + within % height) * TILE_ROWS,
            within // height * self.b.side,
            first_k,
            first_k + (given["k"] - first_k).at_most(given["part_depth"]),
        )

    def _make_maps(self) -> list[Register]:
        w, given, operands = self.w, self.given, (self.a, self.b)
        w.do("st.shared.u64", at(self.drafts + self.lane * 8), 0)
        w.do("bar.warp.sync", -1)
        with w.when(self.lane.equals(0)):
            for i, operand in enumerate(operands):
                operand.describe(w, given["batches"], given["k"], self.drafts + i * MAP_BYTES)
        w.do("bar.warp.sync", -1)
        own = given["maps"].advanced(self.group, EXPORTS["hopper_map_bytes"]) + (MAP_BYTES - 1)
        own = w.make("s64", "and.b64", own, -MAP_BYTES)
        return [publish_map(w, self.drafts + i, own + i) for i in (0, MAP_BYTES)]

    def _fetch(self) -> None:
        w, a, b = self.w, self.a, self.b
        of_a, of_b = self._make_maps()
        with w.when(self.lane.equals(0)), w.loop(self.group, self.jobs, self.given["groups"]) as i:
            job = self._job(i)
            with w.loop(job.first_k, job.end_k, a.depth) as k:
                stage, full = self.ring.begin_filling()
                a.fetch(w, of_a, stage, (job.batch, job.top, k), full)
                b.fetch(w, of_b, stage + a.slab_bytes, (job.batch, job.left, k), full)
                self.ring.advance()

    def _multiply(self) -> None:
        w, given = self.w, self.given
        patch: Patch
        if self.operand == "f64":
            patch = DoublePatch(w, self.warp, self.lane)
            factors = [given["alpha"], given["beta"]]
        else:
            patch = HalfPatch(w, self.warp, self.b.side, self.operand)
            factors = [w.make("f32", "cvt.rn.f32.f64", given[name]) for name in ("alpha", "beta")]
        with w.loop(self.group, self.jobs, given["groups"]) as i:
            job = self._job(i)
            patch.clear()
            with w.loop(job.first_k, job.end_k, self.a.depth):
                patch.add_products(self.a, self.b, self.ring.begin_reading())
                self.ring.end_reading(self.lane.equals(0))
                self.ring.advance()
            top, left = job.top + patch.top, job.left + patch.left
            steps = given["c_row_step"], given["c_col_step"]
            corner = given["c_start"] + job.matrix * given["c_batch_step"]
            address = given["c"].advanced(
                corner + top * steps[0] + left * steps[1], SIZES[self.result]
            )
            result = Result(
                self.result, address, given["m"] - top, given["n"] - left, *steps, *factors
            )
            result.write(patch, self.lane, self.strips + self.warp * STRIP_BYTES)

    def write(self, entry: str) -> str:
        w = self.w
        with w.when(self.thread.equals(0)):
            self.ring.prepare(WARPS)
        w.do("bar.sync", 0)
        multiplies = self.warp < WARPS
        with w.when(multiplies, holds=False):
            w.do("setmaxnreg.dec.sync.aligned.u32", 40)
            with w.when(self.warp.equals(WARPS)):
                self._fetch()
            w.do("ret")
        w.do("setmaxnreg.inc.sync.aligned.u32", 232)
        self._multiply()
        shared_bytes = SLAB_ALIGNMENT + RING_BYTES + 3 * MAP_BYTES + WARPS * STRIP_BYTES
        return w.kernel(entry, THREADS, shared_bytes)


def _write(instance: dict[str, Any], entry: str, backend: str) -> str:
    # Older compilers take a tensor map's strides in other units.
    head = f".version 8.7\n.target sm_90a{', texmode_independent' * (backend == 'opencl')}\n"
    return f"{head}.address_size 64\n\n{_Gemm(instance, backend).write(entry)}"


_TYPES = [(half, result) for half in ("float16", "bfloat16") for result in ("float32", half)]

NATIVE = {
    "kernel": "gemm_hopper",
    "summary": "c = alpha a b + beta c for 16-bit floats and float64, on Hopper. Written by hand.",
    "arguments": _ARGUMENTS,
    "count": "groups",
    "group_size": THREADS,
    # It takes more than any of the APIs says that a group may have.
    "shared_bytes": 0,
    "requires": ["hopper"],
    "write_ptx": _write,
    "instances": [
        {
            "dtypes": {"Operand": operand, "Result": result},
            "constants": {"a_along_k": a_along_k, "b_along_k": b_along_k},
            "backends": ["cuda", "opencl", "vulkan"],
        }
        for operand, result in [*_TYPES, ("float64", "float64")]
        for a_along_k, b_along_k in product((False, True), repeat=2)
    ],
}
