"""Hooks for the Python front ends of CUDA.

They have each compile its kernels to PTX with the script's own lines, and tell the library what
only Python knows: the script's stack, and the names and types of its arrays.

    imports     applies a hook when the module that it is for has been imported
    for_*       the hooks, one module for each front end, and one for pytest
    patching    wraps a front end's functions, or refuses its version
    devices     whether the script asks for the number of devices
    compiling   how kernels in CUDA C are built
    library     the services of warpcheck's library
    stack       the script's frames
    lines       where in the script a kernel's source text came from
    temporary   where a compiler's temporary files go
    arguments   what a launch is given, and what its kernel declares
    mismatches  the checks between those two
    numba_types the same for a Numba kernel's explicit signature
    notes       gives the library the names and types of a launch's arrays
    pytorch/    what for_torch and for_triton apply
    cupy_pools  gives each of CuPy's arrays an allocation of its own
    numba_indices has Numba's subscripts checked against their own axes
    launches    what the library is told of a launch
    sources     text that is in no file, under a path that reports can show
    cache       warpcheck's cache
    cached_compilers puts each front end's compiler behind it
    watch       what was found during one test or one cell
    notebook/   cells, their reports, and the programs that run a notebook and install the kernel
    pytest_plugin fails the test that made a mistake
"""
