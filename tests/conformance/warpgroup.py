"""wgmma in each shape, type and layout. Shared memory is full of valid numbers, so any descriptor
within it gives a product, and the product shows how the descriptor was read.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from forms import ELEMENT_BITS, kind_of, vector
from harness import Driver
from operands import table

THREADS = 128
A_BYTES, B_BYTES = 10 << 10, 36 << 10
TABLE_BYTES = 32 << 10
SWIZZLE_CODES = {16: 0, 128: 1, 64: 2, 32: 3}  # by the bytes of a row; 16 is no swizzle

# The types of D, A and B.
FLOAT_TYPES = [(d, "f16", "f16") for d in ("f16", "f32")] + [
    ("f32", a, a) for a in ("bf16", "tf32")
]
FLOAT_TYPES += itertools.product(("f16", "f32"), *[("e4m3", "e5m2")] * 2)
TYPES = [*FLOAT_TYPES, *itertools.product(["s32"], *[("s8", "u8")] * 2), ("s32", "b1", "b1")]

# The operands are tables of A, B, D and metadata, in that order.
HEAD = f""".version 8.8
.target sm_90a
.address_size 64
.visible .entry run(.param .b64 operands, .param .b64 results) {{
.shared .align 1024 .b8 tiles[{A_BYTES + B_BYTES}];
.reg .b64 %operands, %results, %from, %base, %a_tile, %b_tile;
.reg .b32 %thread, %at, %to, %metadata, %a<4>, %d<128>; .reg .pred %more, %adds;
mov.u32 %thread, %tid.x;
ld.param.b64 %operands, [operands]; mad.wide.u32 %operands, %thread, 4, %operands;
ld.param.b64 %results, [results]; mad.wide.u32 %results, %thread, 4, %results;
mov.u32 %at, 0; mov.u32 %to, tiles; mad.lo.u32 %to, %thread, 4, %to; mov.b64 %from, %operands;
fill:
ld.global.b32 %d0, [%from]; st.shared.b32 [%to], %d0;
add.u64 %from, %from, 512; add.u32 %to, %to, 512; add.u32 %at, %at, 512;
setp.lt.u32 %more, %at, {A_BYTES + B_BYTES}; @%more bra fill;
fence.proxy.async; bar.sync 0;
{" ".join(f"ld.global.b32 %a{i}, [%operands+{512 * i}];" for i in range(4))}
ld.global.b32 %metadata, [%from+{TABLE_BYTES}];
mov.u32 %to, tiles; bfe.u32 %to, %to, 4, 14; cvt.u64.u32 %base, %to;
"""


@dataclass(frozen=True)
class Layout:
    """Of a matrix in shared memory."""

    row_bytes: int = 128
    is_transposed: bool = False
    start: int = 0
    base_offset: int = 0

    def descriptor(self, region: int) -> int:
        atom = 8 * self.row_bytes
        leading, stride = atom, min(4 * atom, 1024)
        if self.is_transposed and self.row_bytes > 16:
            leading, stride = 4 * atom, atom
        fields = (region + self.start) >> 4 | leading >> 4 << 16 | stride >> 4 << 32
        return fields | self.base_offset << 49 | SWIZZLE_CODES[self.row_bytes] << 62


@dataclass(frozen=True)
class Product:
    types: tuple[str, ...]
    n: int = 32
    a: Layout | None = Layout()  # None if it is in registers
    b: Layout = Layout()
    selector: int | None = None  # of a sparse product
    signs: tuple[int, int] = (1, 1)
    adds: bool = True
    saturates: bool = False

    @property
    def words(self) -> int:
        return self.n * ELEMENT_BITS[self.types[0]] // 64

    def instruction(self) -> str:
        d, a, _ = self.types
        is_sparse = self.selector is not None
        k = 256 // ELEMENT_BITS[a] << is_sparse
        opcode = f"wgmma.mma_async{'.sp' * is_sparse}.sync.aligned.m64n{self.n}k{k}"
        opcode += f"{'.satfinite' * self.saturates}.{'.'.join(self.types)}"
        operands = [vector(f"%d{i}" for i in range(self.words))]
        operands += ["%a_tile" if self.a else vector(f"%a{i}" for i in range(4)), "%b_tile"]
        operands += ["%metadata", str(self.selector)] * is_sparse + ["%adds"]
        operands += map(str, self.signs * (d != "s32"))
        if ELEMENT_BITS[a] == 16:
            operands += [f"{layout.is_transposed:d}" for layout in (self.a, self.b) if layout]
        return f"{opcode}{'.and.popc' * (a == 'b1')} {', '.join(operands)}"

    def text(self, first_word: int) -> str:
        words = range(self.words)
        steps = [f"ld.global.b32 %d{i}, [%from+{512 * i % TABLE_BYTES}]" for i in words]
        steps += [
            f"add.u64 %a_tile, %base, {(self.a or Layout()).descriptor(0):#x}",
            f"add.u64 %b_tile, %base, {self.b.descriptor(A_BYTES):#x}",
            f"setp.ne.u32 %adds, {self.adds:d}, 0",
            "wgmma.fence.sync.aligned",
            self.instruction(),
            "wgmma.commit_group.sync.aligned",
            "wgmma.wait_group.sync.aligned 0",
        ]
        steps += [f"st.global.b32 [%results+{512 * (first_word + i)}], %d{i}" for i in words]
        return "; ".join(steps) + ";\n"


def products_of(types: tuple[str, ...]) -> Iterator[Product]:
    d, a, b = types
    bits = ELEMENT_BITS[a]
    if a == b and a not in ("e5m2", "u8"):
        for n in range(8, 257, 8):
            if d != "s32" or n <= 32 or n % 16 == 0:
                yield Product(types, n)
    selectors = [None] + [0] * (bits > 1) + [1] * (bits >= 16)
    for selector in selectors:
        for row_bytes, turned in itertools.product(
            SWIZZLE_CODES, [False, True][: 1 + (bits == 16)]
        ):
            layout = Layout(row_bytes, turned)
            yield Product(types, 48, layout, Layout(), selector)
            yield Product(types, 144 if turned else 48, None, layout, selector)
        yield Product(types, selector=selector, adds=False)
        if d != "s32":
            yield Product(types, selector=selector, signs=(-1, 1))
            yield Product(types, a=None, selector=selector, signs=(-1, -1))
        elif bits == 8:
            yield Product(types, selector=selector, saturates=True)
    if types == ("f32", "f16", "f16"):  # matrices that do not begin where their pattern does
        for row_bytes, turned in itertools.product((32, 64, 128), (False, True)):
            for start, base in ((32, 0), (128, 0), (128, 1), (384, 3), (640, 5), (0, 2)):
                if start != 32 or (row_bytes > 32 and not turned):
                    layout = Layout(row_bytes, turned, start, base)
                    yield Product(types, a=layout, b=layout)


def words_of(kind: str, size: int, shift: int = 0) -> np.ndarray:
    return np.resize(np.roll(table(kind).astype("u4").ravel(), shift)[:-7], size // 4)


def run_types(driver: Driver, types: tuple[str, ...]) -> Iterator[tuple[str, np.ndarray]]:
    d, a, b = types
    products = list(products_of(types))
    ends = np.cumsum([product.words for product in products])
    lines = (each.text(end - each.words) for each, end in zip(products, ends, strict=True))
    operands = np.concatenate(
        [
            words_of(kind_of(a), A_BYTES),
            words_of(kind_of(b), B_BYTES, 1001),
            words_of(kind_of(d), TABLE_BYTES),
            words_of("singles" if a == "tf32" else "ordered_pairs", 4 * THREADS),
        ]
    )
    results = np.zeros((ends[-1], THREADS), "u4")
    driver.launch(driver.kernel(HEAD + "".join(lines) + "ret;\n}\n"), THREADS, operands, results)
    return zip(map(str, products), np.split(results, ends[:-1]), strict=True)


def run(driver: Driver) -> Iterator[tuple[str, np.ndarray]]:
    for types in TYPES:
        yield from run_types(driver, types)
