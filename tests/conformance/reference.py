"""The forms that only GPUs after Hopper have, with what the PTX ISA says that they compute.

No GPU has confirmed these. They share no code with the engine: numbers are rounded as fractions or
by a search among a format's values, and matrices are laid out by the ISA's formulas.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np
from forms import expand, vector
from operands import ROWS, table

Case = tuple[str, list[np.ndarray]]  # a form, and each of its results
LANE = np.arange(32)
GROUP, MEMBER = LANE // 4, LANE % 4

# The bits of exponent and fraction.
MINIFLOATS = {"e2m1": (2, 1), "e2m3": (2, 3), "e3m2": (3, 2), "e4m3": (4, 3), "e5m2": (5, 2)}


def floats(words: np.ndarray, kind: str = "f32") -> np.ndarray:
    if kind == "f16":
        return words.astype("u2").view("f2").astype("f4")
    return (words << (16 if kind == "bf16" else 0)).astype("u4").view("f4")


def bits(values: np.ndarray, size: int = 4) -> np.ndarray:
    return values.astype(f"f{size}").view(f"u{size}").astype("u8")


def fields(words: np.ndarray, width: int, count: int) -> np.ndarray:
    """Adds a last axis, from the lowest field on."""
    return words[..., None] >> np.arange(count, dtype="u8") * width & (1 << width) - 1


def packed(items: np.ndarray, width: int) -> np.ndarray:
    return (items.astype("u8") << np.arange(items.shape[-1], dtype="u8") * width).sum(axis=-1)


def values_of(name: str) -> np.ndarray:
    """By code. Only the finite ones are right."""
    exponent_bits, fraction_bits = MINIFLOATS[name]
    exponents, fractions = divmod(np.arange(1 << exponent_bits + fraction_bits), 1 << fraction_bits)
    scales = np.exp2(np.maximum(exponents, 1) + 1 - (1 << exponent_bits - 1))
    magnitudes = ((exponents > 0) + fractions / (1 << fraction_bits)) * scales
    return np.concatenate([magnitudes, -magnitudes])


# --- Conversions


def to_minifloat(values: np.ndarray, name: str, relu: bool) -> np.ndarray:
    magnitudes = np.split(values_of(name), 2)[0]
    values = np.where(relu & (values <= 0), 0, values)
    distances = abs(np.minimum(abs(values), magnitudes[-1])[:, None] - magnitudes)
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    codes = np.argmax(is_nearest * (2 - np.arange(len(magnitudes)) % 2), axis=1)  # ties to even
    return np.where(
        np.isnan(values), len(magnitudes) - 1, codes + np.signbit(values) * len(magnitudes)
    )


def to_scale(values: np.ndarray, form: str) -> np.ndarray:
    powers = np.exp2(np.arange(-127.0, 128))
    if ".rp" in form:
        codes = np.searchsorted(powers, abs(values))
    else:
        codes = np.maximum(np.searchsorted(powers, abs(values), "right") - 1, 0) + np.isinf(values)
    return np.where(np.isnan(values), 255, np.minimum(codes, 255 - (".satfinite" in form)))


def conversions() -> Iterator[Case]:
    pair = floats(table("f32")[1::-1])  # the second operand makes the lower half
    for name, relu in itertools.product(("e2m1", "e2m3", "e3m2"), ("", ".relu")):
        width = 4 if name == "e2m1" else 8
        codes = np.stack([to_minifloat(half, name, bool(relu)) for half in pair], axis=1)
        own = f".reg .b{2 * width} %pair"
        to = f"cvt.rn.satfinite{relu}.{name}x2.f32 %pair, <f32, <f32"
        yield f"{own}; {to}; cvt.u32.u{2 * width} >i32, %pair", [packed(codes, width)]
        mask = len(values_of(name)) - 1
        values = values_of(name)[fields(table("bits")[0], width, 2) & mask]
        values = np.where(bool(relu) & (values <= 0), 0, values)
        source = f"and.b32 %word, <bits, {mask | mask << width}; cvt.u{2 * width}.u32 %pair, %word"
        yield (
            f"{own}; {source}; cvt.rn{relu}.f16x2.{name}x2 >f16x2, %pair",
            [packed(bits(values, 2), 16)],
        )
    halves = floats(fields(table("bf16x2")[0], 16, 2).T, "bf16")
    for operands, values in (("f32 >i16, <f32, <f32", pair), ("bf16x2 >i16, <bf16x2", halves)):
        for form in expand(f"cvt.(rz|rp)(|.satfinite).ue8m0x2.{operands}"):
            yield form, [packed(to_scale(values, form).T, 8)]
    codes = fields(table("i16")[0], 8, 2)
    scales = np.where(codes == 255, np.nan, np.exp2(codes - 127.0))
    yield "cvt.rn.bf16x2.ue8m0x2 >bf16x2, <i16", [packed(bits(scales) >> 16, 16)]


# --- Arithmetic


def flushed(value: float) -> float:
    return float(np.copysign(0, value)) if abs(value) < 2**-126 else value


def fused(a: float, b: float, c: float, rounding: str) -> float:
    """a * b + c, rounded once to 32 bits."""
    if not np.isfinite([a, b, c]).all():
        return a * b + c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if not exact:
        return -(-a * b - c) if rounding == "rm" else a * b + c
    step = Fraction(2) ** max(-149, int(np.frexp(float(exact))[1]) - 24)
    if abs(exact) < step * 2**23 and step > Fraction(2) ** -149:  # float() has rounded it up
        step /= 2
    whole: dict[str, Callable] = {"rn": round, "rz": int, "rm": np.floor, "rp": np.ceil}
    value = float(np.copysign(float(whole[rounding](exact / step) * step), float(exact)))
    if abs(value) < 2.0**128:
        return value
    goes_out = rounding in ("rn", "rp" if value > 0 else "rm")
    return float(np.copysign(np.inf if goes_out else np.finfo("f4").max, value))


def computed(form: str, *columns: np.ndarray) -> np.ndarray:
    name, rounding = form.split(".")[:2]
    results = []
    for a, b, *rest in zip(*(column.tolist() for column in columns), strict=True):
        zero = 0.0 if rounding == "rm" else -0.0  # which changes no product
        terms = {"add": (a, 1, b), "sub": (a, 1, -b), "mul": (a, b, zero), "fma": (a, b, *rest)}[
            name
        ]
        results.append(fused(terms[0], terms[1], terms[2], rounding))
    values = np.array(results)
    return bits(np.where(values > 0, np.minimum(values, 1), 0) if ".sat" in form else values)


def extreme(values: np.ndarray, form: str) -> np.ndarray:
    """Along the first axis. -0 is below +0."""
    values = np.vectorize(flushed)(values) if ".ftz" in form else values.astype(float)
    values = abs(values) if ".abs" in form else values
    keys = np.where(values == 0, np.copysign(1e-300, values), values)
    pickers = (np.fmin, np.fmax, np.minimum, np.maximum)
    best = pickers[("max" in form) + 2 * (".NaN" in form)].reduce(keys)
    return bits(best)


def arithmetic() -> Iterator[Case]:
    singles = floats(table("f32"))
    for opcode in expand("(add|sub|mul|fma).(rn|rz|rm|rp).f32x2"):
        names = ["%a", "%b", "%c"][: 2 + opcode.startswith("fma")]
        form = "".join(f".reg .b64 {name}; mov.b64 {name}, {{<f32, <f32}}; " for name in names)
        form += f"{opcode} %a, {', '.join(names)}; mov.b64 {{>f32, >f32}}, %a"
        yield form, [computed(opcode, *singles[half : 2 * len(names) : 2]) for half in (0, 1)]
    for k in ("f16", "bf16"):
        for opcode in expand(f"(add|sub|fma).(rn|rz|rm|rp)(|.sat).f32.{k}"):
            count = 1 + opcode.startswith("fma")
            result = computed(opcode, *floats(table(k)[:count], k), singles[0])
            yield f"{opcode} >f32, {f'<{k}, ' * count}<f32", [result]
    for form in expand("(min|max)(|.ftz)(|.NaN)(|.abs).f32 >f32, <f32, <f32, <f32"):
        yield form, [extreme(singles[:3], form)]


def reductions() -> Iterator[Case]:
    for form in expand("redux.sync.(min|max)(|.abs)(|.NaN).f32 >f32, <f32, %half_mask"):
        yield form, [extreme(floats(table("f32")[0]).reshape(-1, 16).T, form).repeat(16)]


def wide_accesses() -> Iterator[Case]:
    for count, k in ((8, "i32"), (4, "i64")):
        values, opcode = table(k), f"global.v{count}.b{k[1:]}"
        store, results = f"st.{opcode} [%cell], {vector([f'<{k}'] * count)}", [f">{k}"] * count
        yield f"{store}; ld.{opcode} {vector(results)}, [%cell]", list(values[:count])
        some = f"st.{opcode} [%cell], {vector(['_', f'<{k}'] * (count // 2))}"
        expected = [values[count + i // 2 if i % 2 else i] for i in range(count - 1)]
        yield f"{store}; {some}; ld.{opcode} {vector([*results[1:], '_'])}, [%cell]", expected


# --- Matrices. A first axis counts the warps.

FILL = "st.shared.v2.b64 [%shared_cell], {<i64, <i64}; bar.warp.sync -1"


def shared_rows(width: int) -> np.ndarray:
    """The 16 elements in each lane's row."""
    row_bits = np.unpackbits(table("i64")[:2].T.copy().view("u1"), axis=1, bitorder="little")
    return packed(row_bits[:, : 16 * width].reshape(-1, 32, 16, width), 1)


def matrix_moves() -> Iterator[Case]:
    columns = 4 * MEMBER[:, None] + np.arange(4)
    for width, types in ((8, "b8"), (6, "b8x16.b6x16_p32"), (4, "b8x16.b4x16_p64")):
        for m, count in [(16, 1), (16, 2)] + [(8, 1), (8, 2), (8, 4)] * (width < 8):
            matrices = shared_rows(width).reshape(-1, 32 // m, m, 16)
            matrices = matrices.swapaxes(2, 3) if m == 16 else matrices
            words = [
                packed(matrices[:, i, GROUP[:, None] + first, columns], 8).ravel()
                for i, first in itertools.product(range(count), range(0, m, 8))
            ]
            opcode = f"ldmatrix.sync.aligned.m{m}n16.x{count}{'.trans' * (m == 16)}.shared.{types}"
            yield f"{FILL}; {opcode} {vector(['>i32'] * len(words))}, [%shared_cell]", words
    for count in (1, 2, 4):
        rows = shared_rows(8)
        for i, byte in itertools.product(range(count), range(4)):
            given = fields(table("bits")[i], 8, 4)[:, byte].reshape(-1, 32)
            rows[:, 8 * i + 2 * MEMBER + byte % 2, GROUP + byte // 2 * 8] = given
        store = f"stmatrix.sync.aligned.m16n8.x{count}.trans.shared.b8 [%shared_cell]"
        fetch = "bar.warp.sync -1; ld.shared.v2.b64 {>i64, >i64}, [%shared_cell]"
        halves = packed(rows.reshape(ROWS, 2, 8), 8)
        yield f"{FILL}; {store}, {vector(['<bits'] * count)}; {fetch}", list(halves.T)


class Operands:
    """Hands out the columns of each kind, in the order in which a form names them."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.used: Counter[str] = Counter()

    def vector(self, kind: str, count: int) -> np.ndarray:
        self.texts.append(vector([f"<{kind}"] * count))
        self.used[kind] += count
        return table(kind)[self.used[kind] - count : self.used[kind]].reshape(count, -1, 32)

    def word(self, kind: str, selector: str) -> np.ndarray:
        (words,) = self.vector(kind, 1)
        self.texts[-1] = f"<{kind}, {selector}"
        return words


def factor(operands: Operands, name: str, width: int, lines: int, k: int) -> np.ndarray:
    """A by rows, or B by columns."""
    run = 32 // width
    kinds = {
        "e2m1": "middle_4_bits" if width == 8 else "bits",
        "e2m3": "low_6_bits",
        "e3m2": "low_6_bits",
    }
    kind = kinds.get(name, f"small_{name}")
    words = operands.vector(kind, lines * k // 32 // run)
    codes = fields(words, width, run) >> (2 if (name, width) == ("e2m1", 8) else 0)
    matrix = np.zeros((ROWS // 32, lines, k))
    for index, each in enumerate(codes):
        across, down = divmod(index, lines // 8)
        matrix[
            :, GROUP[:, None] + 8 * down, run * (4 * across + MEMBER[:, None]) + np.arange(run)
        ] = values_of(name)[each]
    return matrix


def spread(stored: np.ndarray, metadata: np.ndarray, run: int) -> np.ndarray:
    """Lanes 0 and 1 of four describe the left half of two rows, and lanes 2 and 3 the right."""
    warps, rows, k = stored.shape
    indices = fields(metadata, 2, 16).reshape(warps, 8, 2, 2, 16).transpose(0, 3, 1, 2, 4)
    columns = indices.reshape(warps, rows, 32).astype(int) + np.arange(32) // 2 * 4
    whole = np.zeros((warps, rows, 2 * k))
    np.put_along_axis(whole, columns.repeat(run, axis=2) * run + np.arange(k) % run, stored, axis=2)
    return whole


def scaled(
    matrix: np.ndarray, operands: Operands, kind: str, count: int, thread: int
) -> np.ndarray:
    _, lines, k = matrix.shape
    byte = (4 - count) // 2 * 2 if count > 1 else 3 - thread
    codes = fields(operands.word(kind, f"{{{byte}, {thread}}}"), 8, 4)[..., byte : byte + count]
    line = np.arange(lines)
    codes = codes[:, 4 * (line % 8) + (2 * thread + line // 8 if lines == 16 else thread)]
    scales = np.exp2(codes - 127.0) if kind == "ue8m0" else values_of("e4m3")[codes]
    return matrix * scales.repeat(k // count, axis=2)


def product(
    kind: str, names: tuple[str, str], scales: str, count: int, is_sparse: bool, thread: int
) -> Case:
    width, operands = 4 if "mxf4" in kind else 8, Operands()
    k = 256 // width << is_sparse
    a, b = (
        factor(operands, names[0], width, 16, k >> is_sparse),
        factor(operands, names[1], width, 8, k),
    )
    c = floats(operands.vector("small_f32", 4))
    if is_sparse:
        a = spread(a, operands.word("ordered_pairs", "0"), 8 // width)
    if scales:
        a, b = (
            scaled(a, operands, scales, count, thread % 2),
            scaled(b, operands, scales, count, thread),
        )
    whole = a @ b.swapaxes(1, 2)
    sums = [bits(c[i] + whole[:, GROUP + i // 2 * 8, 2 * MEMBER + i % 2]).ravel() for i in range(4)]
    opcode = f"mma{'.sp::ordered_metadata' * is_sparse}.sync.aligned.m16n8k{k}.row.col.kind::{kind}"
    opcode += f".block_scale{f'.scale_vec::{count}X' * (thread > 0)}" * bool(scales)
    opcode += f".f32.{'.'.join(names)}.f32{f'.{scales}' * bool(scales)}"
    return f"{opcode} {vector(['>f32'] * 4)}, {', '.join(operands.texts)}", sums


def products() -> Iterator[Case]:
    for is_sparse in (False, True):
        for index, names in enumerate(itertools.product(MINIFLOATS, repeat=2)):
            yield product("f8f6f4", (names[0], names[1]), "", 0, is_sparse, 0)
            yield product("mxf8f6f4", (names[0], names[1]), "ue8m0", 1, is_sparse, index % 4)
        for thread in range(4):
            yield product("mxf4", ("e2m1", "e2m1"), "ue8m0", 2, is_sparse, thread)
            if thread:
                yield product("mxf4nvf4", ("e2m1", "e2m1"), "ue8m0", 2, is_sparse, thread)
                yield product("mxf4nvf4", ("e2m1", "e2m1"), "ue4m3", 4, is_sparse, thread)


@functools.cache
def cases_for(target: str) -> list[Case]:
    groups = {
        "sm_120a": (conversions, arithmetic, wide_accesses, matrix_moves, products),
        "sm_100a": (reductions,),
    }
    with np.errstate(all="ignore"):
        return [case for group in groups[target] for case in group()]
