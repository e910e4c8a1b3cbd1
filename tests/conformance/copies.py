"""Tensor copies in each mode, and bulk reductions. A result is all that could be written."""

import ctypes
import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from forms import expand, vector
from harness import Driver
from operands import FLOATS, table, with_one_nan

THREADS = 128
SHARED_BYTES, GLOBAL_BYTES = 8 << 10, 64 << 10

# The bytes of each CUtensorMapDataType, in that order, and the operands that suit it.
ELEMENTS = {"u8": 1, "u16": 2, "u32": 4, "s32": 4, "u64": 8, "s64": 8, "f16": 2, "f32": 4}
ELEMENTS |= {"f64": 8, "bf16": 2, "f32_ftz": 4, "tf32": 4, "tf32_ftz": 4}
SWIZZLES, INTERLEAVES = (0, 32, 64, 128), (0, 16, 32)

# `data` goes to shared memory before the copy, and comes back after it. A GPU must never hang, so
# the wait gives up, and then spoils the first word.
KERNEL = f""".version 8.8
.target sm_90a
.address_size 64
.visible .entry run(.param .b64 tensor, .param .b64 data, .param .align 64 .b8 map[128],
                    .param .align 4 .b8 numbers[64]) {{{{
.shared .align 1024 .b8 tile[{SHARED_BYTES}]; .shared .align 8 .b64 barrier;
.reg .b64 %tensor, %data, %map; .reg .b16 %offset<3>; .reg .pred %other, %done;
.reg .b32 %thread, %own, %tile, %bytes, %tries, %c<5>, %w<4>;
mov.u32 %thread, %tid.x; setp.ne.u32 %other, %thread, 0;
ld.param.b64 %tensor, [tensor]; ld.param.b64 %data, [data]; mad.wide.u32 %data, %thread, 16, %data;
mov.u64 %map, map; cvta.param.u64 %map, %map;
mov.u32 %tile, tile; mad.lo.u32 %own, %thread, 16, %tile;
ld.param.b32 %w0, [numbers]; add.u32 %tile, %tile, %w0; ld.param.b32 %bytes, [numbers+4];
{" ".join(f"ld.param.b32 %c{i}, [numbers+{8 + 4 * i}];" for i in range(5))}
{" ".join(f"ld.param.b16 %offset{i}, [numbers+{28 + 4 * i}];" for i in range(3))}
{{fill}}
@!%other mbarrier.init.shared.b64 [barrier], 1;
fence.proxy.async; bar.sync 0;
@%other bra end;
{{copy}};
end: bar.sync 0;
{{fetch}}
ret;
}}}}
"""
AWAIT_LOAD = """mbarrier.arrive.expect_tx.shared.b64 _, [barrier], %bytes; mov.u32 %tries, 0;
again: mbarrier.test_wait.parity.shared.b64 %done, [barrier], 0; @%done bra end;
nanosleep.u32 1000; add.u32 %tries, %tries, 1; setp.lt.u32 %done, %tries, 2000; @%done bra again;
st.shared.b32 [tile], 0xdead"""
AWAIT_STORE = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0"


def kernel_text(copy: str) -> str:
    words, starts = "{%w0, %w1, %w2, %w3}", range(0, SHARED_BYTES, 16 * THREADS)
    fill = (
        f"ld.global.v4.b32 {words}, [%data+{i}]; st.shared.v4.b32 [%own+{i}], {words};"
        for i in starts
    )
    fetch = (
        f"ld.shared.v4.b32 {words}, [%own+{i}]; st.global.v4.b32 [%data+{i}], {words};"
        for i in starts
    )
    wait = AWAIT_LOAD if "mbarrier" in copy else AWAIT_STORE
    return KERNEL.format(fill=" ".join(fill), copy=f"{copy}; {wait}", fetch=" ".join(fetch))


def contents(element: str, size: int, column: int) -> np.ndarray:
    """Numbers that pair each edge value with every other. u16 counts, to show where each went."""
    if element == "u16":
        return (np.arange(size // 2, dtype="u2") + np.uint16(column << 15)).view("u1")
    width = ELEMENTS.get(element) or int(element[1:]) // 8
    kind = f"i{8 * width}" if element[0] in "usb" and element != "bf16" else element
    numbers = np.roll(table(kind.removesuffix("_ftz").removeprefix("t")), -column, axis=0)
    return np.resize(numbers.astype(f"u{width}"), size // width).view("u1")


def array_of(kind: type, values) -> ctypes.Array:
    return (kind * 5)(*values)


@dataclass(frozen=True)
class TensorCopy:
    sizes: tuple[int, ...]
    box: tuple[int, ...]  # with `corners`: the channels and the pixels
    at: tuple[int, ...]
    action: str = "load"  # or "store", or a reduction
    element: str = "u16"
    steps: tuple[int, ...] = (1,) * 5
    swizzle: int = 0
    interleave: int = 0
    fills_nan: bool = False
    start: int = 0  # in shared memory
    corners: tuple[tuple[int, ...], tuple[int, ...]] | None = None  # for im2col
    offsets: tuple[int, ...] = (0, 0, 0)

    @property
    def unit(self) -> int:
        """The bytes of a step along the first axis."""
        return self.interleave or ELEMENTS[self.element]

    def bytes(self) -> int:
        if self.corners:
            return self.box[1] * (self.interleave or self.box[0] * self.unit)
        steps = self.steps if self.interleave else (1, *self.steps[1:])
        extents = [-(-size // step) for size, step in zip(self.box, steps, strict=False)]
        if self.interleave:  # a copy takes one slice of the channels
            extents[-2] = 1
        return self.unit * math.prod(extents)

    def instruction(self) -> str:
        rank = len(self.sizes)
        place = f"[%map, {vector(f'%c{i}' for i in range(rank))}]"
        if self.action == "load":
            mode = "im2col" if self.corners else "tile"
            opcode = f"{rank}d.shared::cluster.global.{mode}.mbarrier::complete_tx::bytes"
            offsets = f", {vector(f'%offset{i}' for i in range(rank - 2))}" if self.corners else ""
            return f"cp.async.bulk.tensor.{opcode} [%tile], {place}, [barrier]{offsets}"
        name, how = ("cp", "") if self.action == "store" else ("cp.reduce", f".{self.action}")
        mode = "im2col_no_offs" if self.corners else "tile"
        opcode = f"{rank}d.global.shared::cta{how}.{mode}.bulk_group"
        return f"{name}.async.bulk.tensor.{opcode} {place}, [%tile]"

    def encode(self, driver: Driver, tensor: ctypes.c_void_p, into: int) -> None:
        strides = [-(-self.sizes[0] * self.unit // 32) * 32 + 32]
        for size in self.sizes[1:-1]:
            strides.append(strides[-1] * size + 32)
        shape = [array_of(ctypes.c_uint32, self.box)]
        if self.corners:
            shape = [*(array_of(ctypes.c_int, corner) for corner in self.corners), *self.box]
        driver.call(
            "cuTensorMapEncodeIm2col" if self.corners else "cuTensorMapEncodeTiled",
            ctypes.c_void_p(into),
            list(ELEMENTS).index(self.element),
            len(self.sizes),
            tensor,
            array_of(ctypes.c_uint64, self.sizes),
            array_of(ctypes.c_uint64, strides),
            *shape,
            array_of(ctypes.c_uint32, self.steps),
            INTERLEAVES.index(self.interleave),
            SWIZZLES.index(self.swizzle),
            0,
            int(self.fills_nan),
        )


@dataclass(frozen=True)
class BulkReduction:
    opcode: str
    start, at, offsets = 0, (), ()

    @property
    def element(self) -> str:
        return self.opcode.rpartition(".")[2]

    def bytes(self) -> int:
        return 4096

    def instruction(self) -> str:
        opcode = f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{self.opcode}"
        return f"{opcode} [%tensor], [%tile], %bytes"

    def encode(self, driver: Driver, tensor: ctypes.c_void_p, into: int) -> None:
        """It has no tensor map."""


Copy = TensorCopy | BulkReduction


def tiles() -> Iterator[TensorCopy]:
    sizes, box = (44, 7, 5, 3, 3), (16, 4, 3, 2, 2)
    for rank, action in itertools.product(range(1, 6), ("load", "store")):
        places = [(8, 1, 1, 0, 1), (32, 5, 3, 2, 2), (48, 0, 0, 0, 0)]
        for at in places + [(-8, -2, -1, -1, -1)] * (action == "load"):
            plain = TensorCopy(sizes[:rank], box[:rank], at[:rank], action)
            yield plain
            yield dataclasses.replace(plain, steps=(1, 3, 2, 1, 2))
    for swizzle, action, start in itertools.product(SWIZZLES[1:], ("load", "store"), (0, 128, 640)):
        for row in (16, 32, 48, 64, 128):
            if row <= swizzle:
                yield TensorCopy(
                    (72, 21, 2),
                    (row // 2, 11, 2),
                    (16, 12, 0),
                    action,
                    swizzle=swizzle,
                    start=start,
                )
    for element, size in ELEMENTS.items():
        plain = TensorCopy(
            (512 // size - 3, 20), (256 // size, 24), (256 // size, 0), element=element
        )
        yield plain
        yield dataclasses.replace(plain, action="store")
        if "f" in element:
            yield dataclasses.replace(plain, fills_nan=True)
            yield dataclasses.replace(plain, at=(0, 0), box=(256 // size, 8))


def interleaved() -> Iterator[TensorCopy]:
    sizes, box = (12, 5, 4, 3, 2), (8, 3, 2, 2, 2)
    layouts = [(16, swizzle) for swizzle in SWIZZLES] + [(32, 32)]
    for (interleave, swizzle), rank, action in itertools.product(
        layouts, (3, 4, 5), ("load", "store")
    ):
        for at, steps in (
            ((0,) * 5, (1,) * 5),
            ((7, 3, 1, 1, 0), (1,) * 5),
            ((1,) * 5, (2, 2, 1, 1, 1)),
        ):
            yield TensorCopy(
                sizes[:rank], box[:rank], at[:rank], action, "u16", steps, swizzle, interleave
            )
    for rank, (interleave, swizzle) in itertools.product((3, 4, 5), ((16, 0), (32, 32))):
        shape = (*(6, 5, 3)[: rank - 2], 2, 3)
        corners = ((-1, 0, 1)[: rank - 2], (0, -1, 0)[: rank - 2])
        for at, offsets in (((1,) * 5, (0, 0, 0)), ((1, 1, 1, 0, 0), (1, 0, 1))):
            yield TensorCopy(
                shape,
                (interleave // 2, 40),
                at[:rank],
                swizzle=swizzle,
                interleave=interleave,
                corners=corners,
                offsets=offsets,
            )


def columns() -> Iterator[TensorCopy]:
    for rank in (3, 4, 5):
        axes = rank - 2
        sizes = (24, *(6, 5, 3)[:axes], 3)
        for lower, upper in (
            ((0, 0, 0), (0, 0, 0)),
            ((-1, -2, -1), (-1, 0, 1)),
            ((1, 1, 0), (-2, -1, -1)),
        ):
            corners = (lower[:axes], upper[:axes])
            first = TensorCopy(sizes, (16, 40), (0, *lower[:axes], 0), corners=corners)
            later = dataclasses.replace(first, at=(16, *(3, 2, 1)[:axes], 1))
            for copy in (first, later):
                yield copy
                yield dataclasses.replace(copy, offsets=(2, 1, 1))
                yield dataclasses.replace(copy, steps=(1, *(2, 3, 2)[:axes], 1), offsets=(1, 0, 1))
                yield dataclasses.replace(copy, swizzle=32, element="f16", fills_nan=True)
                yield dataclasses.replace(copy, swizzle=128, box=(64, 24))
                if min(lower) >= 0:
                    yield dataclasses.replace(copy, action="store")
                    yield dataclasses.replace(copy, action="add", element="u32", swizzle=64)


def reductions() -> Iterator[Copy]:
    for pattern in (
        "add.(u32|s32|u64|f16|bf16|f32|f32_ftz|tf32|tf32_ftz|f64)",
        "(min|max).(u32|s32|u64|s64|f16|bf16)",
        "(inc|dec).u32",
        "(and|or|xor).(u32|s32|u64)",
    ):
        for action, element in (each.split(".") for each in expand(pattern)):
            yield TensorCopy((256, 3), (256, 2), (0, 0), action, element)
    for pattern in (
        "add.(u32|s32|u64|noftz.f16|noftz.bf16|f32|f64)",
        "(min|max).(u32|s32|u64|s64|f16|bf16)",
        "(inc|dec).u32",
        "(and|or|xor).(b32|b64)",
    ):
        yield from map(BulkReduction, expand(pattern))


def all_copies() -> list[Copy]:
    return [*tiles(), *interleaved(), *columns(), *reductions()]


def run_copy(driver: Driver, copy: Copy) -> np.ndarray:
    tensor, data = contents(copy.element, GLOBAL_BYTES, 0), contents(copy.element, SHARED_BYTES, 1)
    numbers = np.zeros(16, "i4")
    numbers[: 2 + len(copy.at)] = copy.start, copy.bytes(), *copy.at
    numbers[7 : 7 + len(copy.offsets)] = copy.offsets
    room = ctypes.create_string_buffer(192)
    aligned = ctypes.addressof(room) + -ctypes.addressof(room) % 64

    def more_arguments(memory: list[ctypes.c_void_p]) -> list[int]:
        copy.encode(driver, memory[0], aligned)
        return [aligned, numbers.ctypes.data]

    kernel = driver.kernel(kernel_text(copy.instruction()))
    driver.launch(kernel, THREADS, tensor, data, more=more_arguments)
    return data if "mbarrier" in copy.instruction() else tensor


def comparable(copy: Copy, result: np.ndarray) -> np.ndarray:
    """A fill is one particular NaN, but a reduction may give any."""
    kind = copy.element.removesuffix("_ftz").removeprefix("t")
    if kind not in FLOATS or "reduce" not in copy.instruction():
        return result
    return with_one_nan(result.view(f"u{ELEMENTS[copy.element]}").astype("u8"), kind)


def run(driver: Driver) -> Iterator[tuple[str, np.ndarray]]:
    return ((str(copy), comparable(copy, run_copy(driver, copy))) for copy in all_copies())
