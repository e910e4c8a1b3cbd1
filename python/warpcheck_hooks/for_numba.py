"""Numba: kernels are compiled with lines and linked as PTX, and launches name their arrays."""

from __future__ import annotations

import importlib
import inspect
import itertools
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import cached_compilers, devices, launches, library, numba_indices, numba_types, stack
from .arguments import Array
from .patching import bind, wrap

# An array is passed as meminfo, parent, size, itemsize and data, then its shape and its strides.
DATA = 4

# The notes on shared arrays, by their symbols.
_shared_arrays: dict[str, launches.Note] = {}
_current = threading.local()


def _with_lines(options: dict[str, Any]) -> dict[str, Any]:
    """Link-time optimisation would leave no PTX."""
    return {**options, "lineinfo": not options["debug"], "lto": False}


def hook_linking(driver: Any) -> None:
    @wrap(driver._Linker, "complete")
    def _(original: Callable[..., Any], linker: Any) -> Any:
        getattr(linker, "_materialize_pending_cu", lambda: None)()  # numba-cuda-mlir's
        units = [numba_indices.revealed(unit.code) for unit in linker._object_codes]
        if library.ON_GPU:
            linked = original(linker)
            library.note_ptx(linked.code, units)
            return linked
        linker.linker, linker._complete = True, True
        linker._info_log = linker._error_log = ""
        return driver.ObjectCode.from_cubin(library.link(units))


def _hook_compiling(dispatcher: Any, driver: Any, debuginfo: Any) -> None:
    @wrap(dispatcher, "compile_cuda", "debug", "lineinfo", "lto")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return original(**_with_lines(bind(original, *args, **kwargs)))

    # Lines need no types, and Numba fails to describe some, such as a tuple of empty tuples.
    @wrap(debuginfo.CUDADIBuilder, "_di_subroutine_type", "argmap")
    def _(original: Callable[..., Any], builder: Any, line: int, function: Any, argmap: Any) -> Any:
        is_full = builder.emission_kind == "FullDebug"
        return original(builder, line, function, argmap if is_full else {})

    # Lines bring in the script's path, which need not be UTF-8.
    @wrap(debuginfo.ir.values, "_escape_string")
    def _(original: Callable[..., Any], text: Any) -> Any:
        return original(text.encode(errors="surrogateescape") if isinstance(text, str) else text)

    # Numba links its own runtime, for arrays made in a kernel, with link-time optimisation too.
    @wrap(driver._Linker, "__init__", "lto")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        original(**{**bind(original, *args, **kwargs), "lto": False})

    # The user's cache holds machine code, and must not come to hold anything else.
    @wrap(dispatcher.CUDADispatcher, "enable_caching")
    def _(original: Callable[..., Any], _: Any) -> None:
        pass


def _hook_broadcasts(devicearray: Any) -> None:
    """To learn the layout of a broadcast scalar, Numba fetches it, even before it is uploaded."""

    @wrap(devicearray, "array_core", "ary")
    def _(original: Callable[..., Any], ary: Any) -> Any:
        is_scalar = ary.size and ary.strides and not any(ary.strides)
        if is_scalar and devicearray.is_cuda_ndarray(ary):
            return np.zeros(1, ary.dtype)[0]
        return original(ary)


def _hook_shared_arrays(lowering: Any, implementations: Any) -> None:
    @wrap(lowering.Lower, "lower_assign", "inst")
    def _(original: Callable[..., Any], lower: Any, kind: Any, inst: Any) -> Any:
        _current.variable = inst.target.unversioned_name
        return original(lower, kind, inst)

    @wrap(implementations, "_generic_array", "context", "shape", "dtype", "symbol_name")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        array, given = original(*args, **kwargs), bind(original, *args, **kwargs)
        context, dtype = given["context"], given["dtype"]
        numba_indices.note_declaration(given["builder"], _current.variable, given["symbol_name"])
        _shared_arrays[given["symbol_name"]] = {
            "name": _current.variable if _current.variable.isidentifier() else "",
            "type": str(dtype),
            "size": context.get_abi_sizeof(context.get_data_type(dtype)),
            "shape": list(given["shape"]),
        }
        return array


class Passed(NamedTuple):
    """An argument, or a member of one that is a tuple."""

    name: str
    kind: Any  # its Numba type
    value: Any
    words: range  # its place among the words that the kernel is launched with


@dataclass
class Launch:
    kernel: Any
    names: Iterator[str]  # of the arguments that are still to be prepared
    given: list[Passed] = field(default_factory=list)


def _parameter_names(function: Any) -> Iterator[str]:
    """Numba generates a ufunc's kernel as a wrapper of a function in the script."""
    is_made = stack.is_library(function.__code__.co_filename)
    core = function.__globals__.get("__core__") if is_made else None
    names = inspect.signature(getattr(core, "py_func", function)).parameters
    return itertools.chain(names, itertools.repeat(""))


def _member_names(name: str, kind: Any) -> Iterator[str]:
    fields = getattr(kind, "fields", ())
    parts = (f".{each}" for each in fields) if fields else (f"[{at}]" for at in itertools.count())
    return (name and name + part for part in parts)


def _note_on(passed: Passed, variable: str, words: Sequence[Any]) -> launches.Note | None:
    rank = getattr(passed.kind, "ndim", None)
    if rank is None or len(passed.words) != DATA + 1 + 2 * rank:
        return None
    size, address, *extents = (int(words[at]) for at in passed.words[DATA - 1 :])
    note = launches.note_on(Array(address), passed.name, variable, passed.words[DATA])
    shape, strides = extents[:rank], extents[rank:]
    return {
        **note,
        "type": str(passed.kind.dtype),
        "size": size,
        "shape": shape,
        "strides": strides,
    }


def _check_arrays(
    function: Any, given: Sequence[Passed], words: Sequence[Any]
) -> tuple[list[launches.Note], bool]:
    """The notes on a launch's arrays, and whether their types are sound."""
    is_users = not stack.is_library(function.__code__.co_filename)
    notes, is_sound = [], True
    for passed, variable in zip(given, stack.names_of(each.value for each in given), strict=True):
        if note := _note_on(passed, variable, words):
            notes.append(note)
            if is_users and passed.name:
                is_sound &= numba_types.check(function, passed.kind, passed.value, note)
    return notes, is_sound


def _shared_in(kernel: Any) -> dict[str, launches.Note]:
    if not hasattr(kernel, "_warpcheck_shared"):
        code = kernel.library.get_asm_str()
        found = {symbol: note for symbol, note in _shared_arrays.items() if symbol in code}
        kernel._warpcheck_shared = found
    return dict(kernel._warpcheck_shared)


def _hook_launching(dispatcher: Any) -> None:
    """A launch prepares each argument, which may copy it to the device, and then calls launch()."""

    @wrap(dispatcher._Kernel, "launch", "args")
    def _(original: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> Any:
        outer = getattr(_current, "launch", None)  # preparing an argument may launch a kernel
        function = getattr(kernel, "py_func", None)  # an unpickled kernel has none
        _current.launch = function and Launch(kernel, _parameter_names(function))
        try:
            return original(kernel, *args, **kwargs)
        finally:
            _current.launch = outer

    @wrap(dispatcher._Kernel, "_prepare_args", "ty", "val", "kernelargs")
    def _(original: Callable[..., Any], kernel: Any, kind: Any, value: Any, *args: Any) -> None:
        launch, words = getattr(_current, "launch", None), args[-1]
        if not launch:
            original(kernel, kind, value, *args)
            return
        names, start, count = launch.names, len(words), len(launch.given)
        name = next(names, "")
        launch.names = _member_names(name, kind)  # for a tuple, this is called on each member
        original(kernel, kind, value, *args)
        launch.names = names
        if len(launch.given) == count:
            launch.given.append(Passed(name, kind, value, range(start, len(words))))

    @wrap(dispatcher, "launch")
    def _(
        original: Callable[..., Any], stream: Any, config: Any, function: Any, *words: Any
    ) -> Any:
        launch = getattr(_current, "launch", None)
        if not launch:
            return original(stream, config, function, *words)
        arrays, is_sound = _check_arrays(launch.kernel.py_func, launch.given, words)
        with launches.described("numba", arrays, not is_sound, shared=_shared_in(launch.kernel)):
            return original(stream, config, function, *words)


def hook(cuda: Any) -> None:
    stack.provide()
    if cuda.config.ENABLE_CUDASIM:
        library.refuse("Numba's simulator runs no CUDA kernels; unset NUMBA_ENABLE_CUDASIM")

    def module(name: str) -> Any:
        return importlib.import_module(f"numba.cuda.{name}")

    # The script did not ask for lines, so it is not told of a function that has none.
    warnings.filterwarnings("ignore", "(?s).*Could not find source for function")
    _hook_compiling(module("dispatcher"), module("cudadrv.driver"), module("debuginfo"))
    cached_compilers.hook_numba(module("cudadrv.nvvm"))
    hook_linking(module("cudadrv.driver"))
    _hook_broadcasts(module("cudadrv.devicearray"))
    _hook_shared_arrays(module("lowering"), module("cudaimpl"))
    numba_indices.hook(module("lowering"), module("np.arrayobj"), module("cgutils"))
    _hook_launching(module("dispatcher"))
    devices.watch_count(type(cuda.gpus), "__len__", "__iter__")
