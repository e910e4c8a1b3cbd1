"""examples/zonal_statistics in other styles: each kernel takes 64-bit identifiers as a long."""

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import gpuarray
from pycuda.compiler import SourceModule

module = SourceModule("""
typedef unsigned long zone_id;
#define KEY long

__device__ bool is_first(zone_id id, zone_id first) { return id == first; }

__global__ void through_typedef(const zone_id *ids, int *hits)
{
    hits[threadIdx.x] = is_first(ids[threadIdx.x], ids[0]);
}

__global__ void through_macro(KEY *keys, int *hits)
{
    hits[threadIdx.x] = keys[threadIdx.x] == keys[0];
}

__global__ void spelled_out(long unsigned int const *__restrict__ labels, int hits[])
{
    hits[threadIdx.x] = labels[threadIdx.x] == labels[0];
}
""")
identifiers = 1091194009352 + np.arange(32)
hits = gpuarray.zeros(32, np.int32)
for name, dtype in [
    ("through_typedef", np.uint64),
    ("through_macro", np.int64),
    ("spelled_out", np.uint64),
]:
    module.get_function(name)(gpuarray.to_gpu(identifiers.astype(dtype)), hits, block=(32, 1, 1))
