"""Wraps the functions of a front end, and refuses a version of it that the hooks do not fit."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

from . import library

KNOWN_VERSIONS = {
    "numba": "numba-cuda 0.30",
    "numba_cuda_mlir": "numba-cuda-mlir 0.6",
    "cuda": "cuda-bindings 13, and cuda-core 0.6 to 1.3",
    "pycuda": "PyCUDA 2026.1",
    "cupy": "CuPy 14",
    "torch": "PyTorch 2.11",
    "triton": "Triton 3.6",
    "IPython": "IPython 8 or 9",
    "pytest": "pytest 7 or later",
}


def refuse_version(module: str, misfit: object) -> NoReturn:
    package = module.partition(".")[0].replace("cupyx", "cupy").lstrip("_")
    library.refuse(
        f"warpcheck's hooks do not fit this version of {package} ({misfit}); "
        f"install {KNOWN_VERSIONS.get(package, 'another')}, or a newer warpcheck"
    )


def wrap(owner: Any, name: str, *needed: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates a function that replaces `owner.name`, and gets that as its first argument.

    `needed` are the parameters that the original must have.
    """
    original = getattr(owner, name)
    for parameter in needed:
        if parameter not in inspect.signature(original).parameters:
            raise AttributeError(f"{name}() has no parameter {parameter}")

    def replace(wrapper: Callable[..., Any]) -> None:
        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, replacement)

    return replace


def replace_class(module: Any, subclass: type) -> None:
    """For a compiled class, which cannot be changed. Pickle must find the subclass by name."""
    subclass.__module__, subclass.__qualname__ = module.__name__, subclass.__name__
    setattr(module, subclass.__name__, subclass)


def bind(function: Callable[..., Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
    """A call's arguments by name, with the defaults filled in."""
    bound = inspect.signature(function).bind(*args, **kwargs)
    bound.apply_defaults()
    return dict(bound.arguments)
