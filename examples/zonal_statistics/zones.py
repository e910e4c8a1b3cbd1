"""The host's side of both zonal statistics programs: their arguments, their map, and the check of
their result."""

import argparse
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BLOCK = 256
FIRST_IDENTIFIER = 1091194009352


@dataclass(frozen=True)
class Map:
    identifiers: NDArray[np.uint64]  # of the zones, in ascending order
    cell_zones: NDArray[np.uint64]  # for each cell, the identifier of its zone
    cell_values: NDArray[np.float64]


def make_map() -> Map:
    parser = argparse.ArgumentParser(description="The count and the mean of each zone's cells.")
    parser.add_argument("zones", metavar="ZONES", type=int, nargs="?", default=91_480)
    parser.add_argument("cells", metavar="CELLS", type=int, nargs="?", default=300_000)
    given = parser.parse_args()
    if not 1 <= given.zones <= given.cells <= 2**28:
        parser.error(f"ZONES must be at least 1, and CELLS from ZONES to {2**28}")

    random = np.random.default_rng(1)
    steps = random.integers(1, 10**6, given.zones, np.uint64)
    identifiers = np.cumsum(steps) - steps[0] + np.uint64(FIRST_IDENTIFIER)
    # One cell for each zone, and the rest at random.
    cell_zones = np.concatenate(
        [identifiers, random.choice(identifiers, given.cells - given.zones)]
    )
    return Map(identifiers, cell_zones, random.uniform(0, 100, given.cells))


def print_and_verify(area: Map, counts: NDArray[np.int32], sums: NDArray[np.float64]) -> int:
    """Prints the first zones, compares all of them with the host's, and gives the exit status."""
    means = sums / np.maximum(counts, 1)
    print(f"{'zone':>14} {'cells':>6} {'mean':>8}")
    for identifier, count, mean in zip(area.identifiers[:5], counts, means, strict=False):
        print(f"{identifier:14} {count:6} {mean:8.3f}")

    zones = np.searchsorted(area.identifiers, area.cell_zones)
    true_counts = np.bincount(zones)
    true_means = np.bincount(zones, area.cell_values) / true_counts
    if wrong := np.count_nonzero((counts != true_counts) | ~np.isclose(means, true_means)):
        print(f"wrong: {wrong} of {counts.size} zones differ from the host's")
        return 1
    print(f"ok: all {counts.size} zones agree with the host's")
    return 0
