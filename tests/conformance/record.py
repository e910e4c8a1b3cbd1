"""Records what a GPU computes for every form. Run it on a machine with one, and ptxas.

An exact form is kept as a checksum of its results, and an approximate one as the results.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from forms import accepted, candidates
from harness import result_kinds, run
from operands import FLOATS

RECORD = Path(__file__).with_name("instructions.npz")


def is_approximate(form: str) -> bool:
    return ".approx" in form or ".full" in form


def by_form(forms: list[str], results: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    ends = np.cumsum([len(result_kinds(form)) for form in forms])
    return zip(forms, np.split(results, ends[:-1]), strict=True)


def with_one_nan(bits: np.ndarray, kind: str) -> np.ndarray:
    """PTX does not say which NaN an instruction gives."""
    if kind.endswith("x2"):
        return with_one_nan(bits & 0xFFFF, kind[:-2]) | with_one_nan(bits >> 16, kind[:-2]) << 16
    if kind not in FLOATS:
        return bits
    exponent_bits, fraction_bits = FLOATS[kind]
    ones = (1 << exponent_bits + fraction_bits) - 1
    return np.where(bits & ones > ones >> fraction_bits << fraction_bits, np.uint64(ones), bits)


def checksum(form: str, rows: np.ndarray) -> int:
    return zlib.crc32(np.stack(list(map(with_one_nan, rows, result_kinds(form)))))


def save(forms: list[str], results: np.ndarray) -> None:
    pairs = list(by_form(forms, results))
    np.savez_compressed(
        RECORD,
        forms=np.frombuffer("\n".join(forms).encode(), np.uint8),
        checksums=np.array([checksum(*pair) for pair in pairs], np.uint32),
        approximations=np.concatenate([rows for form, rows in pairs if is_approximate(form)]),
    )


if __name__ == "__main__":
    chosen = accepted(candidates())
    save(chosen, run(chosen))
