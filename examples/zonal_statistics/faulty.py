"""The count and the mean of the cells in each zone of a map, where zones have 64-bit identifiers.

    warpcheck faulty.py [ZONES [CELLS]]

The mistake: the kernel takes the identifiers as unsigned long. That has 64 bits on Linux, where
this is right, and 32 on Windows, where zone 1091194009352 is read as 272316168.
"""

import sys

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray
from pycuda.compiler import SourceModule
from zones import BLOCK, make_map, print_and_verify

SOURCE = """
// Each thread looks its cell's zone up among the sorted identifiers.
__global__ void tally(const unsigned long *identifiers, int zones,
                      const unsigned long *cell_zones, const double *cell_values, int cells,
                      int *counts, double *sums)
{
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    if (cell >= cells)
        return;
    int low = 0, high = zones - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (identifiers[middle] < cell_zones[cell])
            low = middle + 1;
        else
            high = middle;
    }
    atomicAdd(&counts[low], 1);
    atomicAdd(&sums[low], cell_values[cell]);
}
"""


def main() -> int:
    area = make_map()
    identifiers = gpuarray.to_gpu(area.identifiers)
    cell_zones = gpuarray.to_gpu(area.cell_zones)
    cell_values = gpuarray.to_gpu(area.cell_values)
    counts = gpuarray.zeros(identifiers.size, np.int32)
    sums = gpuarray.zeros(identifiers.size, np.float64)

    tally = SourceModule(SOURCE).get_function("tally")
    zones, cells = np.int32(identifiers.size), np.int32(cell_zones.size)
    shape = {"block": (BLOCK, 1, 1), "grid": ((cell_zones.size + BLOCK - 1) // BLOCK, 1)}
    tally(identifiers, zones, cell_zones, cell_values, cells, counts, sums, **shape)
    return print_and_verify(area, counts.get(), sums.get())


if __name__ == "__main__":
    sys.exit(main())
