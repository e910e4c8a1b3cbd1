"""The host's side of both sum programs: their input, and the check of their result."""

import argparse

import numpy as np
from numpy.typing import NDArray

BLOCK = 512


def ones_to_add() -> NDArray[np.int8]:
    parser = argparse.ArgumentParser(description="Adds up N ones on the GPU.")
    parser.add_argument("n", metavar="N", type=int, nargs="?", default=10_000_000)
    n = parser.parse_args().n
    if not 1 <= n < 2**31:
        parser.error(f"N must be from 1 to {2**31 - 1}, not {n}")
    return np.ones(n, np.int8)


def print_and_verify(total: float, values: NDArray[np.int8]) -> int:
    """Gives the exit status."""
    expected = values.sum(dtype=np.int64)
    print(f"the sum of {values.size} ones is {total:.0f}")
    print(
        "ok: it agrees with the host's" if total == expected else f"wrong: the host has {expected}"
    )
    return int(total != expected)
