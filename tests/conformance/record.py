"""Records what a GPU computes for every form. Run it on a machine with one, and ptxas.

An exact form is kept as a checksum of its results, and an approximate one as the results. Each
product, copy or tensor map of SUITES is kept as two checksums, of its description and its result.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path

import copies
import numpy as np
import tensor_maps
import warpgroup
from forms import accepted, candidates
from harness import Driver, result_kinds, run
from operands import with_one_nan

RECORD = Path(__file__).with_name("instructions.npz")
SUITES_RECORD = Path(__file__).with_name("suites.npz")
SUITES = {"warpgroup": warpgroup.run, "copies": copies.run, "tensor_maps": tensor_maps.run}


def is_approximate(form: str) -> bool:
    return ".approx" in form or ".full" in form


def by_form(forms: list[str], results: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    ends = np.cumsum([len(result_kinds(form)) for form in forms])
    return zip(forms, np.split(results, ends[:-1]), strict=True)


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


def digests(suite: str) -> dict[str, tuple[int, int]]:
    results = SUITES[suite](Driver())
    return {name: (zlib.crc32(name.encode()), zlib.crc32(result)) for name, result in results}


if __name__ == "__main__":
    chosen = accepted(candidates())
    save(chosen, run(chosen))
    tables = {suite: np.array(list(digests(suite).values()), np.uint32) for suite in SUITES}
    np.savez_compressed(SUITES_RECORD, **tables)
