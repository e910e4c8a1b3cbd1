"""Numba: kernels are compiled with lines and linked as PTX, and launches name their arrays."""

from __future__ import annotations

import importlib
import inspect
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from . import launches, library, numba_types, stack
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


def _hook_compiling(dispatcher: Any, driver: Any) -> None:
    @wrap(dispatcher, "compile_cuda", "debug", "lineinfo", "lto")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return original(**_with_lines(bind(original, *args, **kwargs)))

    @wrap(driver._Linker, "complete")
    def _(original: Callable[..., Any], linker: Any) -> Any:
        units = [unit.code for unit in linker._object_codes]
        linker.linker, linker._complete = True, True
        linker._info_log = linker._error_log = ""
        return driver.ObjectCode.from_cubin(library.link(units))

    # The user's cache holds machine code, and must not come to hold anything else.
    @wrap(dispatcher.CUDADispatcher, "enable_caching")
    def _(original: Callable[..., Any], _: Any) -> None:
        pass


def _hook_shared_arrays(lowering: Any, implementations: Any) -> None:
    @wrap(lowering.Lower, "lower_assign", "inst")
    def _(original: Callable[..., Any], lower: Any, kind: Any, inst: Any) -> Any:
        _current.variable = inst.target.unversioned_name
        return original(lower, kind, inst)

    @wrap(implementations, "_generic_array", "context", "shape", "dtype", "symbol_name")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        array, given = original(*args, **kwargs), bind(original, *args, **kwargs)
        context, dtype = given["context"], given["dtype"]
        _shared_arrays[given["symbol_name"]] = {
            "name": _current.variable if _current.variable.isidentifier() else "",
            "type": str(dtype),
            "size": context.get_abi_sizeof(context.get_data_type(dtype)),
            "shape": list(given["shape"]),
        }
        return array


def _parameter_names(function: Any, count: int) -> list[str]:
    names = list(inspect.signature(function).parameters)
    return names + [""] * (count - len(names))


def _notes_on_arrays(
    kernel: Any, given: Any, prepared: list[tuple[Any, int, int]], words: list[Any]
) -> Iterator[launches.Note]:
    variables = stack.names_of(given)
    names = _parameter_names(kernel.py_func, len(given))
    for name, variable, (kind, start, end) in zip(names, variables, prepared, strict=False):
        rank = getattr(kind, "ndim", None)
        if rank is None or end - start != DATA + 1 + 2 * rank:
            continue
        size, address, *extents = map(int, words[start + DATA - 1 : end])
        note = launches.note_on(Array(address), name, variable, start + DATA)
        shape, strides = extents[:rank], extents[rank:]
        yield {**note, "type": str(kind.dtype), "size": size, "shape": shape, "strides": strides}


def _are_sound(kernel: Any, given: Any, arrays: list[launches.Note]) -> bool:
    if stack.is_library(kernel.py_func.__code__.co_filename):
        return True
    names = _parameter_names(kernel.py_func, len(given))
    typed = dict(zip(names, zip(kernel.argument_types, given, strict=False), strict=False))
    verdicts = [
        numba_types.check(kernel.py_func, *typed[note["name"]], note)
        for note in arrays
        if note["name"]
    ]
    return all(verdicts)


def _shared_in(kernel: Any) -> dict[str, launches.Note]:
    if not hasattr(kernel, "_warpcheck_shared"):
        code = kernel.library.get_asm_str()
        found = {symbol: note for symbol, note in _shared_arrays.items() if symbol in code}
        kernel._warpcheck_shared = found
    return dict(kernel._warpcheck_shared)


def _hook_launching(dispatcher: Any) -> None:
    """A launch prepares each argument, which may copy it to the device, and then calls launch()."""

    @wrap(dispatcher._Kernel, "launch", "args")
    def _(original: Callable[..., Any], kernel: Any, args: Any, *more: Any, **kwargs: Any) -> Any:
        _current.kernel, _current.given, _current.prepared = kernel, args, []
        try:
            return original(kernel, args, *more, **kwargs)
        finally:
            _current.kernel = _current.given = None

    @wrap(dispatcher._Kernel, "_prepare_args", "ty", "kernelargs")
    def _(original: Callable[..., Any], kernel: Any, kind: Any, *args: Any) -> None:
        words, prepared = args[-1], getattr(_current, "prepared", [])
        start, count = len(words), len(prepared)
        original(kernel, kind, *args)
        prepared[count:] = [(kind, start, len(words))]  # a tuple's members give way to it

    @wrap(dispatcher, "launch")
    def _(
        original: Callable[..., Any], stream: Any, config: Any, function: Any, *words: Any
    ) -> Any:
        kernel = _current.kernel
        if not hasattr(kernel, "py_func"):  # it was unpickled
            return original(stream, config, function, *words)
        arrays = list(_notes_on_arrays(kernel, _current.given, _current.prepared, list(words)))
        is_suspect = not _are_sound(kernel, _current.given, arrays)
        with launches.described("numba", arrays, is_suspect, shared=_shared_in(kernel)):
            return original(stream, config, function, *words)


def hook(cuda: Any) -> None:
    stack.provide()
    if cuda.config.ENABLE_CUDASIM:
        library.refuse("Numba's simulator runs no CUDA kernels; unset NUMBA_ENABLE_CUDASIM")
    dispatcher, driver, lowering, implementations = (
        importlib.import_module(f"numba.cuda.{name}")
        for name in ("dispatcher", "cudadrv.driver", "lowering", "cudaimpl")
    )
    # The script did not ask for lines, so it is not told of a function that has none.
    warnings.filterwarnings("ignore", "(?s).*Could not find source for function")
    _hook_compiling(dispatcher, driver)
    _hook_shared_arrays(lowering, implementations)
    _hook_launching(dispatcher)
