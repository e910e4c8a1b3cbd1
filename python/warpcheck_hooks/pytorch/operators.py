"""Takes the place of each operator's CUDA kernel in PyTorch's dispatcher.

So autograd, autocast, compiled graphs, extensions and all threads come here, and nothing above the
kernels behaves differently. The library learns what the operator reads and writes, and in which
stream. Then a GPU runs the real kernel, and the CPU engine PyTorch's kernel for the CPU.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch

from .. import library, notes, stack
from . import copies, on_cpu, schemas, services, unwritten, views
from .schemas import Operator
from .views import WRITTEN, Tensor

_aten = torch.library.Library("aten", "IMPL")  # the registrations last as long as it does
_prims = torch.library.Library("prims", "FRAGMENT")
_operator = functools.cache(Operator)


class _Thread(threading.local):
    is_in_operator = False
    deferred: Callable[[], None]


_thread = _Thread()


def untraced(function: Callable[..., Any]) -> None:
    """Keeps torch.compile from compiling a hook that its eager code calls, or what that calls."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameAction.SKIP
    frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))


def _run_natively(operator: Operator, keys: Any, given: dict[str, Any]) -> Any:
    if not any(isinstance(given.get(name), int | float | complex) for name in operator.uses):
        return operator.native.call_boxed(keys, **given)
    # The 2 of `x * 2` arrives as a number, and only within a prim may a number stand for a tensor.
    results = []
    _thread.deferred = lambda: results.append(operator.native.call_boxed(keys, **given))
    torch.ops.prims.warpcheck_call.default()
    del _thread.deferred
    return results.pop()


def _run(operator: Operator, keys: Any, given: dict[str, Any]) -> Any:
    if not library.ON_GPU and not operator.allocates:
        return on_cpu.run(operator, given)
    try:
        return _run_natively(operator, keys, given)
    except RuntimeError as error:
        # A few kernels, as for `2 ** x`, put their number on the device and call another operator,
        # and PyTorch cannot pass such a number to Python.
        if "pybind_utils" not in str(error):
            raise
    return copies.run(operator, given)


def _are_alike(to: Tensor, source: Tensor) -> bool:
    return bool(
        (to.dtype, to.shape, to.is_conj(), to.is_neg())
        == (source.dtype, source.shape, source.is_conj(), source.is_neg())
        and to.is_contiguous()
        and source.is_contiguous()
    )


def _is_memcpy(to: Tensor, source: Any) -> bool:
    """Then copy_() calls cudaMemcpyAsync, and other operators for any conversion."""
    if not isinstance(source, torch.Tensor):
        return False
    return bool(to.device != source.device or _are_alike(to, source))


def _converts_between_devices(to: Tensor, source: Any) -> bool:
    """For this, copy_() has a kernel that uses peer access, which only a GPU can run."""
    if library.ON_GPU or not (isinstance(source, torch.Tensor) and to.is_cuda and source.is_cuda):
        return False
    return bool(to.device != source.device and not _are_alike(to, source))


def _copy_in_steps(to: Tensor, source: Tensor) -> Tensor:
    converted = torch.empty(to.shape, dtype=to.dtype, device=source.device).copy_(source)
    return to.copy_(torch.empty_like(converted, device=to.device).copy_(converted))


def _described(tensors: list[Tensor]) -> contextlib.AbstractContextManager[None]:
    named = zip(tensors, stack.names_of(tensors), strict=True)
    arrays = [views.note_on(tensor, "", name, is_pointer=False) for tensor, name in named]
    return notes.described("torch", arrays)


def _device_of(tensors: list[Tensor], device: Any) -> int:
    """The ordinal of the device that an operator runs on, or -1 for the current one."""
    index = tensors[0].get_device() if tensors else getattr(device, "index", None)
    return -1 if index is None else int(index)


def _run_announced(operator: Operator, keys: Any, given: dict[str, Any]) -> Any:
    uses = [(tensor, use) for tensor, use in operator.tensors(given) if tensor.is_cuda]
    tensors = [tensor for tensor, _ in uses]
    device = _device_of(tensors, given.get("device"))
    if device not in (-1, torch._C._cuda_getDevice()):  # the default stream is the current device's
        with torch.cuda.device(device):
            return _run_announced(operator, keys, given)
    packed = b"".join([views.pack(tensor, use) for tensor, use in uses])
    stream = int(torch._C._cuda_getCurrentRawStream(device))
    is_backward = torch._C._current_graph_task_id() != -1

    # Names cost time, and only a finding needs them.
    with _described(tensors) if tensors and services.has_streams() else contextlib.nullcontext():
        facts = services.operator_begin(operator.title, stream, packed, len(packed), is_backward)
    if facts & services.IS_CAPTURED:
        if not library.ON_GPU and not operator.allocates:
            on_cpu.refuse(operator, "cannot be captured in a CUDA graph")
        return _run_natively(operator, keys, given)

    packed, sources = b"", None
    _thread.is_in_operator = True
    try:
        if facts & services.READS_UNWRITTEN:
            with _described(tensors):
                sources = unwritten.Sources(operator, given)
        result = _run(operator, keys, given)
        # The library has the arguments' writes, but not yet that they are initialized.
        changed = {id(tensor): (tensor, use) for tensor, use in uses if use & WRITTEN}
        for tensor in views.tensors_in(result):
            changed.setdefault(id(tensor), (tensor, 0 if operator.allocates else WRITTEN))
        if all(views.is_dense(tensor) for tensor, _ in changed.values()):
            packed = b"".join([views.pack(tensor, use) for tensor, use in changed.values()])
        else:
            services.excuse_all()
    finally:
        _thread.is_in_operator = False
        services.operator_end(packed, len(packed))
    if sources:
        sources.pass_on(result)
    return result


def _kernel(qualified: str, native: Any, keys: Any, /, *args: Any, **kwargs: Any) -> Any:
    operator = _operator(qualified, native)
    if operator.allocates and _thread.is_in_operator:  # nearly half of all calls
        return native.call_boxed(keys, *args, **kwargs)
    with torch._C.DisableTorchFunction():
        given = operator.bind(args, kwargs)
        if operator.name == "record_stream":
            services.record_stream(args[0].data_ptr(), _raw_stream(args[1]))
            return _run_natively(operator, keys, given)
        if qualified == "aten::copy_" and _converts_between_devices(*args[:2]):
            return _copy_in_steps(*args[:2])
        if qualified == "aten::copy_" and _is_memcpy(*args[:2]):
            return _run_natively(operator, keys, given)
        return (_run if _thread.is_in_operator else _run_announced)(operator, keys, given)


def _raw_stream(stream: Any) -> int:
    fields = {name: getattr(stream, name) for name in ("stream_id", "device_index", "device_type")}
    return int(torch.cuda.Stream(**fields).cuda_stream)


def take_over() -> None:
    untraced(_kernel)
    _prims.define("warpcheck_call() -> ()")
    _prims.impl("warpcheck_call", lambda: _thread.deferred(), "CompositeExplicitAutograd")
    cuda = torch._C.DispatchKey.CUDA
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for qualified in schemas.cuda_operators():
            native = torch._C._dispatch_get_computed_kernel_for_dispatch_key(qualified, cuda)
            _aten.m.impl(qualified, "CUDA", functools.partial(_kernel, qualified, native), True)
