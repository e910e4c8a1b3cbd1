"""Triton: the library is given the PTX of each cubin, and launches name their tensors."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import Any

from . import launches, library, stack
from .arguments import Array
from .patching import wrap


def _notes_on_tensors(given: dict[str, Any]) -> Iterator[launches.Note]:
    for (name, value), variable in zip(given.items(), stack.names_of(given.values()), strict=True):
        if hasattr(value, "data_ptr") and hasattr(value, "element_size"):
            # The kernel has a bare pointer, and so counts in one dimension.
            yield {
                **launches.note_on(Array(value.data_ptr()), name, variable, -2),
                "type": str(value.dtype).rpartition(".")[2],
                "size": value.element_size(),
                "shape": [0],
            }


def hook(triton: Any) -> None:
    if not library.ON_GPU:
        return
    stack.provide()
    os.environ["TRITON_CACHE_DIR"] = str(library.PRIVATE_FOLDER / "triton")

    @wrap(triton.compiler.CompiledKernel, "__init__")
    def _(original: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> None:
        original(kernel, *args, **kwargs)
        library.note_ptx(kernel.asm["cubin"], [kernel.asm["ptx"].encode()], is_tiled=True)

    @wrap(triton.runtime.JITFunction, "run")
    def _(original: Callable[..., Any], function: Any, *args: Any, **kwargs: Any) -> Any:
        given = {**dict(zip(function.arg_names, args, strict=False)), **kwargs}
        with launches.described("triton", list(_notes_on_tensors(given))):
            return original(function, *args, **kwargs)
