"""The operands that each form is tried on. Every thread takes one row of a kind's columns.

In the first half of the rows, the first two columns pair every edge value with every other. The
rest is random. The generator is written out, so that no library's version can change it.
"""

import functools
import zlib

import numpy as np

EDGES = 16
ROWS = 2 * EDGES**2
COLUMNS = 16

# The bits of exponent and fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def noise(seed: str) -> np.ndarray:
    """SplitMix64, as columns of rows."""
    counts = np.arange(1, ROWS * COLUMNS + 1, dtype=np.uint64) + np.uint64(
        zlib.crc32(seed.encode())
    )
    state = counts * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return (state ^ state >> np.uint64(31)).reshape(COLUMNS, ROWS)


def with_edges(edges: list[int], random: np.ndarray) -> np.ndarray:
    rows, values = np.arange(EDGES**2), np.array(edges, dtype=np.uint64)
    for column in range(COLUMNS):
        picks = rows // EDGES if column == 0 else rows + (column - 1) * (rows // EDGES + 5)
        random[column, : EDGES**2] = values[picks % EDGES]
    return random


def integers(bits: int) -> np.ndarray:
    top, ones = 1 << bits - 1, (1 << bits) - 1
    edges = [0, 1, 2, 127, 128, 255, 256, top - 1, top, top + 1, ones, ones - 1, ones - 128]
    edges += [ones // 3, (1 << bits // 2) - 1, (1 << bits * 3 // 4) + 1]
    whole = noise(f"i{bits}") & np.uint64(ones)
    shortened = whole >> noise("lengths") % np.uint64(bits)
    return with_edges(edges, np.where(noise("choices") % 2 == 0, whole, shortened))


def floats(name: str, seed: str = "") -> np.ndarray:
    exponent_bits, fraction_bits = FLOATS[name]
    unit, bias = 1 << fraction_bits, (1 << exponent_bits - 1) - 1
    one, infinity, sign = bias * unit, (2 * bias + 1) * unit, unit << exponent_bits
    edges = [0, sign, 1, sign | unit - 1, unit, one, sign | one, one + 1, one - unit, one - 1]
    edges += [one + unit + unit // 4, sign | one + unit // 2, infinity - 1, infinity]
    edges += [sign | infinity, infinity | unit // 2]
    # Mostly of like size, so that sums round; some near the limits of integers and narrower floats.
    reach = np.array([2, 2, 4, 9, 18, 34, 66, bias], dtype=np.uint64).clip(max=bias)
    reach = reach[noise("reach" + seed) % 8]
    exponents = bias - reach + noise("exponents" + seed) % (2 * reach + 1)
    fractions = noise(name + seed) % unit
    ties = (fractions >> (cut := noise("cuts" + seed) % fraction_bits) | 1) << cut
    fractions = np.where(noise("ties" + seed) % 4 == 0, ties, fractions)
    return with_edges(edges, noise("signs" + seed) % 2 * sign | exponents * unit | fractions)


def small_floats(name: str) -> np.ndarray:
    """Words full of halves of small integers, whose sums of products are exact in any order."""
    bits = {"e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16, "f32": 32, "tf32": 32, "f64": 64}[name]
    words = np.zeros((COLUMNS, ROWS), np.uint64)
    for shift in range(0, 64, bits):
        values = ((noise(f"{name}{shift}") % 15).astype(float) - 7) / 2
        single, half = values.astype("f4").view("u4"), values.astype("f2").view("u2")
        encodings = {
            "e4m3": half >> 8 & 0x80 | np.where(values, ((half & 0x7FFF) >> 7) - (8 << 3), 0),
            "e5m2": half >> 8,
            "f16": half,
            "bf16": single >> 16,
            "f32": single,
            "tf32": single | noise("ignored") % (1 << 13),
            "f64": values.view("u8"),
        }
        words |= encodings[name].astype(np.uint64) << np.uint64(shift)
    return words


def words_of(choices: list[int], bits: int) -> np.ndarray:
    """Words whose every field of that many bits is one of the choices."""
    fields = np.array(choices, dtype=np.uint64)
    picks = (
        fields[noise(f"{choices}{at}") % len(fields)] << np.uint64(at) for at in range(0, 32, bits)
    )
    return functools.reduce(np.bitwise_or, picks)


# The choices for each field, and its bits.
FIELDS = {
    # The columns of a sparse matrix's elements.
    "ordered_pairs": ([0b0100, 0b1000, 0b1001, 0b1100, 0b1101, 0b1110], 4),
    "pairs": ([pair for pair in range(16) if pair % 5], 4),
    "singles": ([0b0100, 0b1110], 4),
    # Halves, among them the NaN with which tensor copies fill, and others like it.
    "fills": ([0x7FF7, 0xFFF7, 0x7FFF, 0x7FF6, 0x3C00, 0xC100, 0x4248, 0], 16),
    # Narrow floats that are padded to bytes.
    "low_6_bits": (list(range(64)), 8),
    "middle_4_bits": (list(range(0, 64, 4)), 8),
    # Scales that keep sums exact.
    "ue8m0": ([126, 127, 128, 129], 8),
    "ue4m3": ([0x30, 0x38, 0x3C, 0x40], 8),
}


@functools.cache
def table(kind: str) -> np.ndarray:
    if kind.startswith("small_"):
        return small_floats(kind.removeprefix("small_"))
    if kind in FIELDS:
        return words_of(*FIELDS[kind])
    if kind.startswith("below"):
        return noise(kind) % np.uint64(kind.removeprefix("below"))
    if kind.endswith("x2"):
        return floats(kind[:-2]) | floats(kind[:-2], "upper")[::-1] << np.uint64(16)
    if kind in ("p", "bits"):
        return noise(kind) % np.uint64(2) if kind == "p" else noise(kind)
    return floats(kind) if kind in FLOATS else integers(int(kind[1:]))


def with_one_nan(bits: np.ndarray, kind: str) -> np.ndarray:
    """PTX does not say which NaN an instruction gives."""
    if kind.endswith("x2"):
        return with_one_nan(bits & 0xFFFF, kind[:-2]) | with_one_nan(bits >> 16, kind[:-2]) << 16
    if kind not in FLOATS:
        return bits
    exponent_bits, fraction_bits = FLOATS[kind]
    ones = (1 << exponent_bits + fraction_bits) - 1
    return np.where(bits & ones > ones >> fraction_bits << fraction_bits, np.uint64(ones), bits)
