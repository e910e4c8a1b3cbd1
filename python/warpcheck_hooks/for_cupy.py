"""CuPy: kernels are compiled to PTX with the script's lines, arrays get allocations of their own,
and the arguments of raw kernels are checked."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import os
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import (
    cached_compilers,
    compiling,
    cupy_pools,
    devices,
    launches,
    library,
    lines,
    stack,
    temporary,
)
from .arguments import Argument, Array, Scalar, Signature
from .patching import bind, replace_class, wrap

_current = threading.local()

# --- Compiling


def _prepared(source: str, options: Any) -> tuple[str, tuple[str, ...]]:
    is_users = getattr(_current, "is_users", False)
    located = lines.with_directives(source, None if is_users else "cupy")
    return located, tuple(compiling.flags_for(options, is_users))


def _hook_compiler(cupy: Any) -> None:
    compiler = cupy.cuda.compiler
    if not hasattr(compiler, "_use_ptx"):
        raise AttributeError("its compiler cannot be made to give PTX")
    compiler._use_ptx = True
    # CuPy's accelerators are machine code. Without them, it compiles kernels of its own.
    cupy._core._accelerator.set_routine_accelerators([])
    cupy._core._accelerator.set_reduction_accelerators([])

    class NoCache:
        def load(self, *_: Any) -> None:
            return None

        def save(self, *_: Any) -> None:
            pass

    if not hasattr(compiler, "_kernel_cache_backend"):
        raise AttributeError("its kernel cache cannot be turned off")
    compiler._kernel_cache_backend = NoCache()
    cached_compilers.hook_cupy(compiler)

    @wrap(compiler, "_compile_with_cache_cuda", "source", "options")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        given = bind(original, *args, **kwargs)
        given["source"], given["options"] = _prepared(given["source"], given["options"])
        with temporary.private_files():
            return original(**given)

    @wrap(compiler, "compile_using_nvcc", "code_type", "separate_compilation")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        given = bind(original, *args, **kwargs)
        return original(**{**given, "code_type": "ptx", "separate_compilation": False})


# --- The script's kernels


def _argument(cupy: Any, value: Any) -> Argument:
    if isinstance(value, cupy.ndarray):
        return Array.of(value.data.ptr, value, is_view=value.base is not None)
    if isinstance(value, np.generic | np.ndarray):
        return Scalar(value, value.dtype.name if value.dtype.kind != "V" else "a struct")
    if isinstance(value, bool | int | float | complex):
        return Scalar(np.asarray(value)[()], f"Python {type(value).__name__}")
    return Array(int(getattr(value, "ptr", 0)))


def _keep_for_itself(cupy: Any, *names: str) -> None:
    """CuPy's compiled modules go on using these as they are now.

    Such a module has no Python frames, so its calls would seem to come from the script.
    """
    own = types.ModuleType(cupy.__name__)
    vars(own).update({name: getattr(cupy, name) for name in names})
    vars(own)["__getattr__"] = functools.partial(getattr, cupy)
    for name, module in list(sys.modules.items()):
        is_compiled = name.startswith("cupy.") and str(vars(module).get("__file__")).endswith(".so")
        if is_compiled and vars(module).get("cupy") is cupy:
            vars(module)["cupy"] = own


def _hook_raw_kernels(cupy: Any) -> None:
    def as_users(is_users: bool, compile_it: Callable[[], Any]) -> Any:
        _current.is_users = is_users
        try:
            return compile_it()
        finally:
            _current.is_users = False

    class RawKernel(cupy.RawKernel):  # type: ignore[misc]
        is_users, signature = True, None

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.is_users = stack.user_is_calling()

        def _kernel(self, log_stream: Any = None) -> Any:
            return as_users(self.is_users, lambda: super(RawKernel, self)._kernel(log_stream))

        def __call__(self, grid: Any, block: Any, args: Any, **kwargs: Any) -> None:
            if not self.is_users:
                super().__call__(grid, block, args, **kwargs)
                return
            self.signature = signature = self.signature or Signature.of(self.kernel.ptr)
            arguments = [_argument(cupy, value) for value in args]
            variables = stack.names_of(args)
            with launches.of_raw_kernel("cupy", signature, arguments, variables, False) as can_run:
                if can_run:
                    super().__call__(grid, block, args, **kwargs)

    class RawModule(cupy.RawModule):  # type: ignore[misc]
        def __init__(self, **kwargs: Any) -> None:
            super().__init__(**kwargs)
            self.is_users = stack.user_is_calling()

        def _module(self, log_stream: Any = None) -> Any:
            return as_users(self.is_users, lambda: super(RawModule, self)._module(log_stream))

        def get_function(self, name: str) -> RawKernel:
            self._module()
            kernel = RawKernel.__new__(RawKernel)
            kernel.__setstate__(super().get_function(name).__getstate__())
            kernel.is_users = self.is_users
            return kernel

    _keep_for_itself(cupy, "RawKernel", "RawModule")
    replace_class(cupy, RawKernel)
    replace_class(cupy, RawModule)


def _hook_generated_kernels(cupy: Any, base: Any) -> None:
    """CuPy checks their types itself, so only the names of their arrays are needed."""

    def call(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        arguments = [_argument(cupy, value) for value in args]
        names = [parameter.name for parameter in kernel.in_params + kernel.out_params]
        with launches.described("cupy", launches.notes_on(arguments, names, stack.names_of(args))):
            return base.__call__(kernel, *args, **kwargs)

    replace_class(cupy, type(base.__name__, (base,), {"__call__": call}))


def hook_jit(interface: Any) -> None:
    """cupyx.jit translates a Python function to CUDA C, a statement at a time."""
    translator, cupy = interface._compile, interface.cupy

    @wrap(translator, "_parse_function_object", "func")
    def _(original: Callable[..., Any], function: Any) -> Any:
        tree, source = original(function)
        code = inspect.unwrap(function).__code__
        file = str(Path(code.co_filename).absolute())
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt):  # a lambda's made-up statement has no line
                vars(node)["place"] = file, code.co_firstlineno + getattr(node, "lineno", 1) - 1
        return tree, source

    @wrap(translator, "_transpile_stmt")
    def _(original: Callable[..., Any], statement: Any, *args: Any) -> list[Any]:
        parts, place = original(statement, *args), getattr(statement, "place", None)
        if not place:
            return list(parts)
        return [line for part in parts for line in (lines.directive(place), part)]

    @wrap(interface._JitRawKernel, "__call__", "args")
    def _(original: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> Any:
        given = bind(original, kernel, *args, **kwargs)["args"]
        arguments = [_argument(cupy, value) for value in given]
        names = list(inspect.signature(kernel._func).parameters)
        arrays = launches.notes_on(arguments, names, stack.names_of(given))
        with launches.described("cupyx.jit", arrays):
            return original(kernel, *args, **kwargs)


def hook(cupy: Any) -> None:
    stack.provide()
    os.environ["CUPY_CACHE_DIR"] = str(library.PRIVATE_FOLDER / "cupy")
    importlib.import_module("cupy._core._accelerator")
    _hook_compiler(cupy)
    cupy_pools.hook(cupy)
    devices.watch_count(cupy.cuda.runtime, "getDeviceCount")
    _hook_raw_kernels(cupy)
    _hook_generated_kernels(cupy, cupy.ElementwiseKernel)
    _hook_generated_kernels(cupy, cupy.ReductionKernel)
