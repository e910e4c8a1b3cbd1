"""numba-cuda-mlir: kernels are compiled with lines and linked as PTX, and launches name arrays."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from typing import Any

from . import for_numba, launches, notes, stack
from .arguments import Array
from .patching import wrap

# Its kernels take an array in several words, at places that the hooks do not work out.
ANY_PARAMETER = -1


def _notes_on(function: Any, values: Any) -> list[notes.Note]:
    found = []
    names = inspect.signature(function).parameters
    for name, value, variable in zip(names, values, stack.names_of(values), strict=False):
        if hasattr(value, "strides") and hasattr(value, "__cuda_array_interface__"):
            array = Array.of(value.__cuda_array_interface__["data"][0], value)
            found.append(launches.note_on(array, name, variable, ANY_PARAMETER))
    return found


def hook(cuda: Any) -> None:
    stack.provide()

    def module(name: str) -> Any:
        return importlib.import_module(f"numba_cuda_mlir.{name}")

    descriptor = module("descriptor")
    for_numba.hook_linking(module("numba_cuda.cudadrv.driver"))

    # Link-time optimisation would leave no PTX.
    @wrap(module("decorators"), "verify_target_options")
    def _(original: Callable[..., Any], given: dict[str, Any]) -> Any:
        options = {name: value for name, value in given.items() if name != "lto"}
        return original({**options, "lineinfo": not options.get("debug")})

    # The user's cache holds machine code, and must not come to hold anything else.
    @wrap(descriptor.MLIRDispatcher, "enable_caching")
    def _(original: Callable[..., Any], _: Any) -> None:
        pass

    @wrap(descriptor._ArgMarshaller, "_launch", "launch_args", "launch_values")
    def _(original: Callable[..., Any], marshaller: Any, kinds: Any, *values: Any) -> Any:
        function = getattr(marshaller._dispatcher, "py_func", None)
        with notes.described("numba", _notes_on(function, values[-1]) if function else []):
            return original(marshaller, kinds, *values)
