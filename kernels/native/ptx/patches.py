"""A warp's patch of a tile of c, in registers: how it is summed, and how it is written.

A patch is blocks of 16 x 8. Of each, lane 4 g + t holds columns 2 t and 2 t + 1 of row g, and then
those of row g + 8.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import product

from .slabs import LINE_BYTES, SLAB_ALIGNMENT, Operand
from .writer import Register, Writer, at, vector

WARPS = 8
# Sixteen lines of c, with a spare vector after each to spread them over the banks.
_STRIP_PITCH = LINE_BYTES + 16
STRIP_BYTES = 16 * _STRIP_PITCH
SIZES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}
_ZERO = {"f32": "0f00000000", "f64": "0d0000000000000000"}


class Patch(ABC):
    def __init__(self, w: Writer, kind: str, top: Register, left: Register, down: int, across: int):
        self.w, self.kind, self.top, self.left = w, kind, top, left
        self.blocks = [
            [[w.new(kind) for _ in range(4)] for _ in range(across)] for _ in range(down)
        ]
        self.sums = [value for row in self.blocks for block in row for value in block]

    def clear(self) -> None:
        for value in self.sums:
            value.assign(_ZERO[self.kind])

    @abstractmethod
    def add_products(self, a: Operand, b: Operand, stage: Register) -> None:
        """Of the two slabs in a stage."""


class HalfPatch(Patch):
    """Four warps multiply 64 rows of a by all of b together, straight from shared memory."""

    def __init__(self, w: Writer, warp: Register, columns: int, half: str) -> None:
        super().__init__(w, "f32", warp * 16, w.variable(0), 1, columns // 8)
        self._shape = f"m64n{columns}k16.f32.{half}.{half}"
        self._start = warp // 4 * (64 * LINE_BYTES)

    def _descriptor(self, operand: Operand, slab: Register, k: int) -> Register:
        """In units of 16 bytes: the start, the step between panels, and between eight lines."""
        start = slab + k * (operand.size if operand.along_k else LINE_BYTES)
        low = start // 16 | (operand.depth * LINE_BYTES // 16 << 16)
        is_swizzled = 1 << 30
        high = self.w.variable(SLAB_ALIGNMENT // 16 | is_swizzled)
        return self.w.make("s64", "mov.b64", vector([low, high]))

    def add_products(self, a: Operand, b: Operand, stage: Register) -> None:
        w = self.w
        slabs = (a, stage + self._start), (b, stage + a.slab_bytes)
        steps = [[self._descriptor(*slab, k) for slab in slabs] for k in range(0, a.depth, 16)]
        transposed = int(not a.along_k), int(not b.along_k)
        w.do("wgmma.fence.sync.aligned")
        for descriptors in steps:
            instruction = f"wgmma.mma_async.sync.aligned.{self._shape}"
            w.do(instruction, vector(self.sums), *descriptors, 1, 1, 1, *transposed)
        w.do("wgmma.commit_group.sync.aligned")
        w.do("wgmma.wait_group.sync.aligned", 0)


class DoublePatch(Patch):
    """64 x 32 sums, whose terms go through registers."""

    def __init__(self, w: Writer, warp: Register, lane: Register) -> None:
        super().__init__(w, "f64", warp // 4 * 64, warp % 4 * 32, 4, 4)
        self._lane = lane

    def _load(
        self, operand: Operand, slab: Register, first: Register, quarter: int, count: int
    ) -> list[Register]:
        """One element from every eighth row of the operand, for four of the sixteen of k."""
        g, t = self._lane // 4, self._lane % 4
        # Any order of k gives the sum. In this one no two lanes share a bank, in either layout.
        k = (t % 2 * 3 + t // 2 * 12) ^ (0, 1, 4, 5)[quarter]
        line, element = (g, k) if operand.along_k else (k, g)
        place = line * LINE_BYTES + ((element * 8) ^ (line % 8 * 16))
        # Across k, the next eight rows are the other half of the line.
        second = place + 8 * LINE_BYTES if operand.along_k else place ^ (LINE_BYTES // 2)
        places = [slab + (first * LINE_BYTES + own) for own in (place, second)]
        return [
            self.w.make("f64", "ld.shared.f64", at(places[i % 2], i // 2 * 16 * LINE_BYTES))
            for i in range(count)
        ]

    def add_products(self, a: Operand, b: Operand, stage: Register) -> None:
        for quarters in ((0, 1), (2, 3)):
            of_a = [self._load(a, stage, self.top, q, 8) for q in quarters]
            of_b = [self._load(b, stage + a.slab_bytes, self.left, q, 4) for q in quarters]
            for i, j in product(range(4), repeat=2):
                sums = vector(self.blocks[i][j])
                self.w.do(
                    "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64",
                    sums,
                    vector([value for rows in of_a for value in rows[2 * i : 2 * i + 2]]),
                    vector([columns[j] for columns in of_b]),
                    sums,
                )


@dataclass
class Result:
    """The part of c from a patch's corner on."""

    kind: str
    address: Register
    rows: Register
    columns: Register
    row_step: Register
    col_step: Register
    alpha: Register
    beta: Register

    def write(self, patch: Patch, lane: Register, strip: Register) -> None:
        w, size = patch.w, SIZES[self.kind]
        low_bits = (
            w.make("s32", "cvt.u32.u64", self.address) | (self.row_step | self.columns) * size
        )
        ignores_c = self.beta.equals(_ZERO[patch.kind])
        is_plain = ignores_c & self.col_step.equals(1) & (low_bits % 16).equals(0)
        with w.when(is_plain):
            self._write_vectors(patch, lane, strip)
        with w.when(is_plain, holds=False):
            self._write_elements(patch, lane, strip)

    def _stored(self) -> str:
        return "b16" if SIZES[self.kind] == 2 else self.kind

    def _scaled(self, w: Writer, value: Register, kept: Register | None = None) -> Register:
        value = w.make(value.kind, f"mul.rn.{value.kind}", self.alpha, value)
        if kept:
            wide = kept if kept.kind == value.kind else w.make("f32", f"cvt.f32.{self.kind}", kept)
            value = w.make(value.kind, f"fma.rn.{value.kind}", self.beta, wide, value)
        if self.kind == value.kind:
            return value
        return w.make("b16", f"cvt.rn.{self.kind}.f32", value)

    def _write_vectors(self, patch: Patch, lane: Register, strip: Register) -> None:
        """Through shared memory, so that eight lanes write a line of c."""
        w, size = patch.w, SIZES[self.kind]
        width = LINE_BYTES // size
        row, column = lane // 8, lane % 8 * (16 // size)
        own_vector = strip + row * _STRIP_PITCH + column * size
        for i, blocks in enumerate(patch.blocks):
            for left in range(0, 8 * len(blocks), width):
                part = blocks[left // 8 : (left + width) // 8]
                _fill_strip(w, [[self._scaled(w, v) for v in block] for block in part], lane, strip)
                for below in range(0, 16, 4):
                    words = vector([w.new("s32") for _ in range(4)])
                    w.do("ld.shared.v4.b32", words, at(own_vector, below * _STRIP_PITCH))
                    own = row + (16 * i + below)
                    address = self.address.advanced(own * self.row_step + column, size)
                    is_inside = (own < self.rows) & (column + left < self.columns)
                    w.do("st.global.v4.b32", at(address, left * size), words, only_if=is_inside)

    def _write_elements(self, patch: Patch, lane: Register, strip: Register) -> None:
        """For any layout. A loop takes the patch a strip at a time, which keeps the code short."""
        w, size, stored = patch.w, SIZES[patch.kind], self._stored()
        width = LINE_BYTES // size
        across = 8 * len(patch.blocks[0]) // width
        reads_c = w.make("pred", "not.pred", self.beta.equals(_ZERO[patch.kind]))
        with w.loop(w.variable(0), w.variable(len(patch.blocks) * across), 1) as turn:
            for i, j in product(range(len(patch.blocks)), range(across)):
                with w.when(turn.equals(i * across + j)):
                    blocks = patch.blocks[i][j * width // 8 : (j + 1) * width // 8]
                    _fill_strip(w, blocks, lane, strip)
            row, column = turn // across * 16 + lane // width, turn % across * width + lane % width
            own = strip + lane // width * _STRIP_PITCH + lane % width * size
            places = []
            for below in range(0, 16, 32 // width):
                index = (row + below) * self.row_step + column * self.col_step
                address = self.address.advanced(index, SIZES[self.kind])
                is_inside = (row + below < self.rows) & (column < self.columns)
                kept = w.variable(_ZERO.get(stored, 0), stored)
                w.do(f"ld.global.{stored}", kept, at(address), only_if=is_inside & reads_c)
                places.append((at(own, below * _STRIP_PITCH), kept, at(address), is_inside))
            for source, kept, target, is_inside in places:
                value = w.make(patch.kind, f"ld.shared.{patch.kind}", source)
                w.do(f"st.global.{stored}", target, self._scaled(w, value, kept), only_if=is_inside)


def _fill_strip(w: Writer, blocks: list[list[Register]], lane: Register, strip: Register) -> None:
    kind = blocks[0][0].kind
    size = SIZES.get(kind, 2)
    own = strip + lane // 4 * _STRIP_PITCH + lane % 4 * (2 * size)
    w.do("bar.warp.sync", -1)
    for (j, block), half in product(enumerate(blocks), range(2)):
        place = at(own, half * 8 * _STRIP_PITCH + j * 8 * size)
        w.do(f"st.shared.v2.{kind}", place, vector(block[2 * half : 2 * half + 2]))
    w.do("bar.warp.sync", -1)
