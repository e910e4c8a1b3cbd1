"""Kernel text by each of the ways that it reaches a compiler. The argument names the front end."""

import sys
from pathlib import Path

import numpy as np
from kernels import IMPORTED

PLAIN = """
extern "C" __global__ void plain(int *a)
{
    // out-of-bounds: a[1]
    a[threadIdx.x + 1] = 1;
}
"""

PERCENT = """
extern "C" __global__ void percent(%(type)s *a)
{
    %(preamble)s
    // out-of-bounds: a[2]
    a[threadIdx.x %% 32 + %(shift)d] = first + second;
}
""" % {"type": "int", "shift": 2, "preamble": "int first = 1;\nint second = 1;"}  # noqa: UP031

shift = 3
F_STRING = f"""
extern "C" __global__ void f_string(int *a)
{{
    // out-of-bounds: a[3]
    a[threadIdx.x + {shift}] = {shift};
}}
"""

ADJACENT = (
    'extern "C" __global__ void adjacent(int *a)\n'
    "{\n"
    # out-of-bounds: a[4]
    "    a[threadIdx.x + 4] = 4;\n"
    "}\n"
)

HELPER = """\
__device__ void store(int *a, int at)
{
    // out-of-bounds: a[5]
    a[at] = 5;
}
"""
CALLER = 'extern "C" __global__ void joined(int *a) { store(a, threadIdx.x + 5); }'

sources = {
    "plain": PLAIN,
    "percent": PERCENT,
    "f_string": F_STRING,
    "adjacent": ADJACENT,
    "joined": "\n".join([HELPER, CALLER]),
    "imported": IMPORTED,
    "from_file": Path(__file__).with_name("kernel.cu").read_text(),
}

if sys.argv[1] == "cupy":
    import cupy as cp

    def launch(source, name):
        cp.RawKernel(source, name)((1,), (1,), (cp.zeros(1, np.int32),))

else:
    import pycuda.autoinit  # noqa: F401
    from pycuda.compiler import SourceModule
    from pycuda.driver import InOut

    def launch(source, name):
        SourceModule(source).get_function(name)(InOut(np.zeros(1, np.int32)), block=(1, 1, 1))


# Each call is a line of its own, since overruns of arrays from one call are one finding.
launch(sources["plain"], "plain")
launch(sources["percent"], "percent")
launch(sources["f_string"], "f_string")
launch(sources["adjacent"], "adjacent")
launch(sources["joined"], "joined")
launch(sources["imported"], "imported")
launch(sources["from_file"], "from_file")
