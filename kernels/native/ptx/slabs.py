"""Brings the operands of a product into shared memory, by Hopper's copy engine.

A slab is one step's part of a or b: lines of 128 bytes, in which the engine moves vector v of line
i to place v ^ i % 8. Where an operand's lines run across k, a slab is several square panels.
"""

from dataclasses import dataclass

from .writer import Register, Writer, at

LINE_BYTES = 128
MAP_BYTES = 128
# Its pattern repeats after eight lines.
SLAB_ALIGNMENT = 8 * LINE_BYTES
_UNSIGNED_TYPES = {2: 1, 8: 4}
_SWIZZLE_OF_128_BYTES = 3


@dataclass
class Operand:
    """A batch of a, or of b's transpose."""

    address: Register
    batch_step: Register
    pitch: Register
    extent: Register
    # How much of the extent a tile takes.
    side: int
    size: int
    along_k: bool

    @property
    def depth(self) -> int:
        return LINE_BYTES // self.size

    @property
    def slab_bytes(self) -> int:
        return self.side * LINE_BYTES

    def describe(self, w: Writer, batches: Register, k: Register, draft: Register) -> None:
        """Fills in a zeroed tensor map in shared memory. Past its bounds, the engine gives 0."""

        def put(field: str, *values: object, bits: int = 32) -> None:
            w.do(f"tensormap.replace.tile.{field}.shared::cta.b1024.b{bits}", at(draft), *values)

        lengths = (k, self.extent) if self.along_k else (self.extent, k)
        box = self.depth, self.side if self.along_k else self.depth, 1
        put("global_address", self.address, bits=64)
        put("rank", len(box) - 1)
        for axis, length in enumerate((*lengths, batches)):
            put("box_dim", axis, box[axis])
            put("global_dim", axis, length)
            put("element_stride", axis, 1)
        for axis, step in enumerate((self.pitch, self.batch_step)):
            put("global_stride", axis, w.make("s64", "mul.wide.s32", step, self.size), bits=64)
        put("elemtype", _UNSIGNED_TYPES[self.size])
        put("interleave_layout", 0)
        put("swizzle_mode", _SWIZZLE_OF_128_BYTES)
        put("fill_mode", 0)

    def fetch(
        self,
        w: Writer,
        tensor_map: Register,
        slab: Register,
        corner: tuple[Register, Register, Register],
        filled: Register,
    ) -> None:
        batch, outer, k = corner
        for first in range(0, self.side, self.side if self.along_k else self.depth):
            inner, line = (k, outer) if self.along_k else (outer + first, k)
            w.do(
                "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes",
                at(slab, first * LINE_BYTES),
                f"[{tensor_map}, {{{inner}, {line}, {batch}}}]",
                at(filled),
            )


def publish_map(w: Writer, draft: Register, place: Register) -> Register:
    """A whole warp copies a finished map to global memory, where the engine can read it."""
    copy = "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
    w.do(copy, at(place), at(draft), MAP_BYTES)
    generic = w.make("s64", "cvta.global.u64", place)
    w.do("fence.proxy.tensormap::generic.acquire.gpu", at(generic), MAP_BYTES)
    # The fence alone does not wait for the copy.
    w.do("cp.async.bulk.commit_group")
    w.do("cp.async.bulk.wait_group.read", 0)
    return generic


class Ring:
    """A thread's place among the stages. Each has a barrier for being full, and one for spent."""

    BARRIER_BYTES = 16

    def __init__(self, w: Writer, slabs: Register, stages: int, stage_bytes: int) -> None:
        self._w, self._slabs, self._stages, self.stage_bytes = w, slabs, stages, stage_bytes
        self._barriers = slabs + stages * stage_bytes
        self._stage, self._lap = w.variable(0), w.variable(0)

    def prepare(self, readers: int) -> None:
        for stage in range(self._stages):
            for offset, arrivals in ((0, 1), (8, readers)):
                place = at(self._barriers, stage * self.BARRIER_BYTES + offset)
                self._w.do("mbarrier.init.shared::cta.b64", place, arrivals)
        self._w.do("fence.proxy.async")

    def _full(self) -> Register:
        return self._barriers + self._stage * self.BARRIER_BYTES

    def _wait(self, barrier: Register, lap: Register) -> Register:
        w = self._w
        again = w.label()
        done = w.make("pred", "mbarrier.try_wait.parity.shared::cta.b64", at(barrier), lap)
        w.do("bra", again, only_if=w.make("pred", "not.pred", done))
        return self._slabs + self._stage * self.stage_bytes

    def begin_filling(self) -> tuple[Register, Register]:
        """The stage, once it is spent, and the barrier that its copies complete on."""
        full = self._full()
        stage = self._wait(full + 8, self._lap ^ 1)
        self._w.do("mbarrier.arrive.expect_tx.shared::cta.b64", "_", at(full), self.stage_bytes)
        return stage, full

    def begin_reading(self) -> Register:
        return self._wait(self._full(), self._lap)

    def end_reading(self, is_first_lane: Register) -> None:
        self._w.do("bar.warp.sync", -1)
        self._w.do(
            "mbarrier.arrive.shared::cta.b64", "_", at(self._full(), 8), only_if=is_first_lane
        )

    def advance(self) -> None:
        self._stage.assign(self._stage + 1)
        wraps = self._stage.equals(self._stages)
        self._stage.assign(0, only_if=wraps)
        self._lap.assign(self._lap ^ 1, only_if=wraps)
