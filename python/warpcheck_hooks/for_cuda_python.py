"""NVIDIA's cuda.bindings and cuda.core, which the newest CuPy and Numba are built on too.

The runtime in cuda.bindings is replaced by warpcheck's, and what the script compiles gets lines.
A cubin with lines holds the PTX that it was made from, which is what warpcheck reads.
"""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import compiling, library, lines, stack
from .patching import replace_class, wrap

_current = threading.local()


def hook_runtime(cyruntime: Any) -> None:
    """Its own runtime is stripped, so the library cannot find the functions to redirect.

    Every module that calls the runtime takes their addresses from these capsules as it is imported.
    """
    if library.ON_GPU or not sys.modules["cuda.bindings"].__version__.startswith("13."):
        return
    is_per_thread = os.environ.get("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "0") != "0"
    suffixes = ("_ptsz", "_ptds", "") if is_per_thread else ("",)
    point = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
        ("PyCapsule_SetPointer", ctypes.pythonapi)
    )
    for name, capsule in cyruntime.__pyx_capi__.items():
        addresses = (library.entry_point(name + suffix) for suffix in suffixes)
        if name.startswith("cuda") and (address := next(filter(None, addresses), None)):
            point(capsule, address)


# --- NVRTC


def _is_users() -> bool:
    """cuda.core is compiled, so its own calls of NVRTC seem to come from the script."""
    return not getattr(_current, "is_in_core", False) and stack.user_is_calling()


def _create_program(original: Callable[..., Any], src: bytes, *args: Any, **kwargs: Any) -> Any:
    if _is_users():
        src = lines.with_directives(bytes(src).rstrip(b"\0").decode(errors="replace")).encode()
    return original(src, *args, **kwargs)


def _with_flags(options: Any) -> list[bytes]:
    flags = [each if isinstance(each, str) else each.decode() for each in options or ()]
    return [flag.encode() for flag in compiling.flags_for(flags, is_users="-dlto" not in flags)]


def hook_nvrtc(nvrtc: Any) -> None:
    wrap(nvrtc, "nvrtcCreateProgram")(_create_program)

    @wrap(nvrtc, "nvrtcCompileProgram")
    def _(original: Callable[..., Any], prog: Any, numOptions: int, options: Any) -> Any:  # noqa: N803
        if not _is_users():
            return original(prog, numOptions, options)
        flags = _with_flags(list(options or ())[:numOptions])
        return original(prog, len(flags), flags)


def hook_second_nvrtc(nvrtc: Any) -> None:
    """The same calls with Python's own names, in newer releases."""

    wrap(nvrtc, "create_program")(_create_program)

    @wrap(nvrtc, "compile_program")
    def _(original: Callable[..., Any], prog: int, options: Any = None) -> Any:
        return original(prog, _with_flags(options) if _is_users() else options)


# --- cuda.core


@contextlib.contextmanager
def _in_core() -> Iterator[None]:
    _current.is_in_core = True
    try:
        yield
    finally:
        _current.is_in_core = False


def hook_core(core: Any) -> None:
    class Program(core.Program):  # type: ignore[misc]
        def __init__(self, code: Any, code_type: Any, options: Any = None) -> None:
            if stack.user_is_calling():
                options = options or core.ProgramOptions()
                is_source = isinstance(code, str) and str(code_type).lower() == "c++"
                code = lines.with_directives(code) if is_source else code
                keeps_all = is_source and not (library.OPTIMIZE or options.link_time_optimization)
                debug = bool(options.debug) or keeps_all
                options = dataclasses.replace(options, debug=debug, lineinfo=not debug)
            with _in_core():
                super().__init__(code, code_type, options)

        def compile(self, *args: Any, **kwargs: Any) -> Any:
            with _in_core():
                return super().compile(*args, **kwargs)

    plain_linker = core.Linker

    def readable(units: Any, options: Any) -> list[bytes]:
        """Link-time optimisation can stop at PTX."""
        if any(unit.code_type != "ltoir" for unit in units):
            return [bytes(unit.code) for unit in units if not isinstance(unit.code, str)]
        options = dataclasses.replace(options, ptx=True, lineinfo=not options.debug)
        return [bytes(plain_linker(*units, options=options).link("ptx").code)]

    class Linker(core.Linker):  # type: ignore[misc]
        def __init__(self, *units: Any, options: Any = None) -> None:
            super().__init__(*units, options=options)
            self.given = (units, options) if stack.user_is_calling() else None

        def link(self, target_type: Any) -> Any:
            """A linked cubin has lost the PTX of its parts."""
            linked = super().link(target_type)
            if not self.given or linked.code_type != "cubin":
                return linked
            if not library.ON_GPU:
                return core.ObjectCode.from_cubin(library.link(readable(*self.given)))
            library.note_ptx(linked.code, readable(*self.given))
            return linked

    for subclass in (Program, Linker):
        replace_class(core, subclass)
