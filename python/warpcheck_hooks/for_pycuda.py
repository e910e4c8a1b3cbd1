"""PyCUDA: kernels are compiled to PTX with the script's lines, and their arguments are checked.

Memory from mem_alloc has no type. It takes that of the array that is copied to it, until a launch,
and from then on that of the kernel's parameter, which a copy back must agree with.
"""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import (
    cached_compilers,
    compiling,
    devices,
    launches,
    library,
    lines,
    mismatches,
    stack,
    temporary,
)
from .arguments import Argument, Array, Parameter, Scalar, Signature, c_name
from .patching import bind, wrap

MOST_REMEMBERED = 50_000


@dataclass(frozen=True)
class Use:
    kernel: str
    parameter: Parameter


# By address:
_gpu_arrays: dict[int, Array] = {}
_uploads: dict[int, Array] = {}
_last_uses: dict[int, Use] = {}


def _remember(table: dict[int, Any], address: int, value: Any) -> None:
    table[address] = value
    if len(table) > MOST_REMEMBERED:
        del table[next(iter(table))]


# --- Compiling


def hook_compiler(compiler: Any) -> None:
    @wrap(compiler, "compile", "cache_dir", "code", "target")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        given = bind(original, *args, **kwargs)
        with temporary.private_files(not given.get("keep")):
            return original(**{**given, "cache_dir": False, "code": None, "target": "ptx"})

    @wrap(compiler, "call_capture_output")
    def _(original: Callable[..., Any], command: list[str], *args: Any, **kwargs: Any) -> Any:
        command = cached_compilers.pycuda_command(command, kwargs.get("cwd"))
        return original(temporary.for_tool(command), *args, **kwargs)

    @wrap(compiler, "compile_plain", "source", "options")
    def _(
        original: Callable[..., Any], source: Any, options: list[str], *args: Any, **kwargs: Any
    ) -> Any:
        is_users = stack.user_is_calling(compiler.__name__)
        source = lines.with_directives(str(source), None if is_users else "pycuda")
        return original(source, compiling.flags_for(options, is_users), *args, **kwargs)


# --- Memory


def hook_arrays(gpuarray: Any) -> None:
    @wrap(gpuarray.GPUArray, "__init__", "gpudata")
    def _(original: Callable[..., Any], array: Any, *args: Any, **kwargs: Any) -> None:
        original(array, *args, **kwargs)
        if array.gpudata is None:
            return
        address = int(array.gpudata)
        if array.base is None:
            _remember(_gpu_arrays, address, Array.of(address, array))
        elif address in _gpu_arrays and _gpu_arrays[address].dtype != array.dtype:
            _gpu_arrays[address] = Array(address)  # the bare address may now stand for either type


def _note_upload(address: int, array: Any) -> None:
    """An upload of zeros is right for any type, so it does not set the memory's type."""
    if isinstance(array, np.ndarray) and mismatches.is_number(array.dtype) and array.any():
        _remember(_uploads, address, Array.of(address, array))


def _check_fetch(array: Any, address: int) -> None:
    use = _last_uses.get(address)
    written = use.parameter.number if use else None
    if use is None or written is None or not isinstance(array, np.ndarray):
        return
    is_view = mismatches.is_bytes(written) or mismatches.is_bytes(array.dtype)
    if is_view or not mismatches.is_number(array.dtype) or mismatches.agree(array.dtype, written):
        return
    sample = library.peek(address, mismatches.SAMPLE * written.itemsize)
    mismatches.Mismatch(
        "FETCHED_TYPE",
        use.parameter.spelling,
        array.dtype.name,
        stack.names_of([array])[0],
        host_repair=written.name,
        kernel_repair=c_name(array.dtype),
        **mismatches.first_difference(sample, written, array.dtype),
    ).report(use.kernel, use.parameter, use.parameter.name)
    library.excuse(address)


def _hook_copies(driver: Any) -> None:
    def overwrite(original: Callable[..., Any], dest: Any, *args: Any, **kwargs: Any) -> None:
        original(dest, *args, **kwargs)
        _last_uses.pop(int(dest), None)
        _uploads.pop(int(dest), None)

    def upload(
        original: Callable[..., Any], dest: Any, src: Any, *args: Any, **kwargs: Any
    ) -> None:
        overwrite(original, dest, src, *args, **kwargs)
        _note_upload(int(dest), src)

    @wrap(driver, "to_device")
    def _(original: Callable[..., Any], bf_obj: Any) -> Any:
        memory = original(bf_obj)
        _note_upload(int(memory), bf_obj)
        return memory

    def fetch(original: Callable[..., Any], dest: Any, src: Any, *args: Any, **kwargs: Any) -> None:
        if stack.user_is_calling(driver.__name__):
            _check_fetch(dest, int(src))
        original(dest, src, *args, **kwargs)

    for suffix in ("", "_async"):
        wrap(driver, f"memcpy_htod{suffix}")(upload)
        wrap(driver, f"memcpy_dtoh{suffix}")(fetch)
        for name in ("memcpy_dtod", "memset_d8", "memset_d16", "memset_d32"):
            wrap(driver, name + suffix)(overwrite)


def _hook_pool(driver: Any) -> None:
    """A pool rounds sizes up and hands memory out again, which would hide overruns."""

    @wrap(driver.DeviceMemoryPool, "allocate")
    def _(original: Callable[..., Any], _: Any, size: int) -> Any:
        return driver.mem_alloc(max(size, 1))


# --- Launching


def _array_at(address: int) -> Array:
    return _gpu_arrays.get(address) or _uploads.get(address) or Array(address)


def _argument(driver: Any, value: Any) -> Argument:
    if isinstance(value, driver.ArgumentHandler):
        on_host = value.array if isinstance(value, driver.In) else np.empty(0)
        address = int(value.get_device_alloc())
        return Array.of(address, np.asarray(value.array), on_host=on_host)
    if isinstance(value, np.ndarray) and isinstance(value.base, driver.ManagedAllocationOrStub):
        return Array.of(int(value.base), value)
    if isinstance(value, np.generic | np.ndarray):
        is_struct = value.dtype.kind == "V" or value.size != 1
        raw = np.frombuffer(value.tobytes(), f"V{value.nbytes}") if is_struct else value
        whole = "a struct" if value.dtype.kind == "V" else "a NumPy array on the host"
        return Scalar(raw, whole if is_struct else value.dtype.name)
    if interface := getattr(value, "__cuda_array_interface__", None):
        is_view = getattr(value, "base", None) is not None
        is_array = hasattr(value, "strides") and hasattr(value, "dtype")
        address = interface["data"][0]
        return Array.of(address, value, is_view=is_view) if is_array else Array(address)
    if isinstance(value, driver.PointerHolderBase | driver.DeviceAllocation):
        return _array_at(int(value))
    if hasattr(value, "gpudata"):
        return _array_at(int(value.gpudata))
    raise TypeError(value)


def _prepared_argument(code: str, value: Any) -> Argument:
    """`code` is its part of the format that prepare() made."""
    if code == "P":
        return _array_at(int(value or 0))
    if code.endswith("s"):
        return Scalar(np.zeros(1, f"V{code[:-1] or 1}"), "a struct")
    dtype = np.dtype(code)
    number = np.array(int(value) if dtype.kind in "iu" else value).astype(dtype)[()]
    return Scalar(number, dtype.name, is_prepared=True)


def _with_addresses(arguments: list[Argument], parameters: Sequence[Parameter]) -> list[Argument]:
    """An address may be passed as an integer of its width."""
    for index, (argument, parameter) in enumerate(zip(arguments, parameters, strict=False)):
        if not isinstance(argument, Scalar) or not parameter.pointers:
            continue
        if argument.value.dtype in (np.int64, np.uint64):
            arguments[index] = _array_at(argument.value.item() % 2**64)
    return arguments


def _note_uses(signature: Signature, arguments: Sequence[Argument]) -> None:
    for argument, parameter in zip(arguments, signature.parameters, strict=False):
        if not isinstance(argument, Array):
            continue
        _uploads.pop(argument.address, None)
        dtype, number = argument.dtype, parameter.number
        is_reported = not (dtype is None or number is None or mismatches.agree(dtype, number))
        use = Use(signature.kernel, replace(parameter, number=None) if is_reported else parameter)
        _remember(_last_uses, argument.address, use)


def _identity(value: Any) -> int:
    """An array has one name, also as In(array) and as array.gpudata."""
    if not type(value).__module__.startswith("pycuda."):
        return id(value)
    return id(getattr(value, "array", getattr(value, "gpudata", value)))


def _launch(
    function: Any,
    given: Sequence[Any],
    convert: Callable[[], list[Argument]],
    launch: Callable[[], Any],
) -> Any:
    signature = vars(function).get("_warpcheck_signature")
    if signature is None:
        return launch()
    try:
        arguments = _with_addresses(convert(), signature.parameters)
    except (TypeError, ValueError, OverflowError):
        return launch()  # PyCUDA has its own words for an argument that it cannot pass
    if not stack.user_is_calling():
        _note_uses(signature, arguments)
        return launch()
    variables = stack.names_of(given, _identity)
    with launches.of_raw_kernel("pycuda", signature, arguments, variables, True) as can_run:
        _note_uses(signature, arguments)
        return launch() if can_run else None


def _hook_launches(driver: Any) -> None:
    @wrap(driver.Module, "get_function")
    def _(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        function = original(*args, **kwargs)
        function._warpcheck_signature = Signature.of(None)
        return function

    @wrap(driver.Function, "__call__")
    def _(original: Callable[..., Any], function: Any, *given: Any, **kwargs: Any) -> Any:
        def convert() -> list[Argument]:
            return [_argument(driver, value) for value in given]

        return _launch(function, given, convert, lambda: original(function, *given, **kwargs))

    def hook_prepared(name: str, settings: int) -> None:
        @wrap(driver.Function, name)
        def _(original: Callable[..., Any], function: Any, *args: Any, **kwargs: Any) -> Any:
            given = args[settings:]

            def convert() -> list[Argument]:
                codes = re.findall(r"\d*s|[^\d\s]", function.arg_format)
                return [_prepared_argument(*pair) for pair in zip(codes, given, strict=True)]

            return _launch(function, given, convert, lambda: original(function, *args, **kwargs))

    hook_prepared("prepared_call", settings=2)
    hook_prepared("prepared_timed_call", settings=2)
    hook_prepared("prepared_async_call", settings=3)


def _call_generated(
    kernel: str, declared: Any, given: Sequence[Any], first: int, call: Callable[[], Any]
) -> Any:
    """PyCUDA converts the scalars of a kernel that it made, but passes arrays unchecked.

    `first` is the number of parameters that it has put before the declared ones.
    """
    tools, driver = map(importlib.import_module, ("pycuda.tools", "pycuda.driver"))
    if isinstance(declared, str):
        declared = map(tools.parse_c_arg, declared.split(","))
    variables = stack.names_of(given, _identity)
    notes, is_sound = [], True
    for index, (each, value) in enumerate(zip(declared or (), given, strict=False)):
        if not isinstance(each, tools.VectorArg) or not hasattr(value, "gpudata") or not value.size:
            continue
        array = _argument(driver, value)
        assert isinstance(array, Array)
        notes.append(launches.note_on(array, each.name, variables[index], first + index))
        parameter = Parameter.pointer_to(np.dtype(each.dtype), each.name)
        is_sound &= mismatches.check_array(kernel, array, parameter, variables[index])
    with launches.judged("pycuda", notes, is_sound):
        return call()


def hook_elementwise(elementwise: Any) -> None:
    @wrap(elementwise.ElementwiseKernel, "__call__")
    def _(original: Callable[..., Any], kernel: Any, *given: Any, **kwargs: Any) -> Any:
        call = functools.partial(original, kernel, *given, **kwargs)
        if not stack.user_is_calling():
            return call()
        made = kernel.gen_kwargs
        return _call_generated(made["name"], made["arguments"], given, 0, call)


def hook_reduction(reduction: Any) -> None:
    @wrap(reduction.ReductionKernel, "__init__", "name", "arguments")
    def _(original: Callable[..., Any], kernel: Any, *args: Any, **kwargs: Any) -> None:
        original(kernel, *args, **kwargs)
        made = bind(original, kernel, *args, **kwargs)
        kernel._warpcheck_declared = made["name"], made["arguments"]

    @wrap(reduction.ReductionKernel, "__call__")
    def _(original: Callable[..., Any], kernel: Any, *given: Any, **kwargs: Any) -> Any:
        call = functools.partial(original, kernel, *given, **kwargs)
        if not stack.user_is_calling():
            return call()
        name, declared = kernel._warpcheck_declared
        return _call_generated(name, declared, given, 1, call)


def hook_driver(driver: Any) -> None:
    stack.provide()
    _hook_copies(driver)
    _hook_pool(driver)
    devices.watch_count(driver.Device, "count")
    driver.Device.count = staticmethod(driver.Device.count)
    _hook_launches(driver)
