"""Extensions are built with PTX and lines, and their launches know the tensors of the call."""

from __future__ import annotations

import functools
import inspect
import mmap
import os
import re
import warnings
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader
from pathlib import Path
from typing import Any

import torch

from .. import cached_compilers, library, lines
from ..patching import bind, wrap
from . import arguments
from .operators import untraced

_registrations: list[Any] = []  # each lasts as long as its object


def hook_builds(cpp_extension: Any) -> None:
    os.environ["TORCH_EXTENSIONS_DIR"] = str(library.PRIVATE_FOLDER / "torch")
    cached_compilers.hook_extensions(cpp_extension)

    @wrap(cpp_extension, "_get_cuda_arch_flags")
    def _(original: Callable[..., Any], cflags: list[str] | None = None) -> list[str]:
        flags = original(cflags)
        targets = set(re.findall(r"arch=(compute_\w+)", " ".join([*flags, *(cflags or [])])))
        with_ptx = [f"-gencode=arch={target},code={target}" for target in sorted(targets)]
        return [*(flags if library.ON_GPU else []), "-lineinfo", *with_ptx]

    @wrap(cpp_extension, "load", "build_directory")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return original(**{**bind(original, *args, **kwargs), "build_directory": None})

    @wrap(cpp_extension, "load_inline", "cuda_sources", "build_directory")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        given = bind(original, *args, **kwargs)
        sources = given["cuda_sources"] or []
        sources = [sources] if isinstance(sources, str) else sources
        located = [lines.with_directives(source) for source in sources]
        return original(**{**given, "cuda_sources": located, "build_directory": None})


def _describing(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with arguments.described("torch", [("", value) for value in (*args, *kwargs.values())]):
            return function(*args, **kwargs)

    untraced(call)
    call._torchdynamo_disable = True  # type: ignore[attr-defined]
    return call


def _has_kernels_for_torch(file: str) -> bool:
    """By the names that it imports, which come early in the file."""
    with (
        Path(file).open("rb") as opened,
        mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as data,
    ):
        return all(data.find(name, 0, 1 << 22) >= 0 for name in (b"libtorch", b"__cudaRegisterF"))


def _custom_operators() -> set[str]:
    names = torch._C._dispatch_get_registrations_for_dispatch_key("CUDA")
    return {name for name in names if not name.startswith("aten::")}


def _loading(load: Callable[..., Any], *args: Any) -> Any:
    """Loads a library, and wraps the CUDA kernels that it registers with TORCH_LIBRARY_IMPL."""
    known = _custom_operators()
    loaded = load(*args)
    for qualified in _custom_operators() - known:
        cuda = torch._C.DispatchKey.CUDA
        native = torch._C._dispatch_get_computed_kernel_for_dispatch_key(qualified, cuda)
        _registrations.append(torch.library.Library(qualified.partition("::")[0], "IMPL"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that a kernel is overridden
            _registrations[-1].m.impl(qualified, "CUDA", _describing(native.call_boxed), True)
    return loaded


def watch_functions() -> None:
    @wrap(ExtensionFileLoader, "create_module")
    def _(original: Callable[..., Any], loader: Any, spec: Any) -> Any:
        if not _has_kernels_for_torch(loader.path):
            return original(loader, spec)
        loader.has_kernels = True
        return _loading(original, loader, spec)

    @wrap(ExtensionFileLoader, "exec_module")
    def _(original: Callable[..., Any], loader: Any, module: Any) -> None:
        original(loader, module)
        if getattr(loader, "has_kernels", False):
            for name, function in inspect.getmembers(module, inspect.isbuiltin):
                setattr(module, name, _describing(function))

    @wrap(type(torch.ops), "load_library")
    def _(original: Callable[..., Any], operators: Any, path: str) -> Any:
        return _loading(original, operators, path)
