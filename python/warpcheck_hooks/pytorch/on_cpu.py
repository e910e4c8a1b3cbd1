"""Runs an operator with PyTorch's kernel for the CPU, on the CPU engine's own memory."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from .. import library
from . import randomness, services, substitutes, views
from .schemas import Operator
from .views import WRITTEN, Tensor

CPU = torch.device("cpu")
CUDA_KEYS = torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA)
HALVES = (torch.float16, torch.bfloat16)
SMALLEST_LENT = 1 << 16  # bytes; a smaller result is copied sooner than it is lent

# As on a GPU, these work in float32, and keep so many of their last results in it.
WIDENED = {
    "mm": 0, "bmm": 0, "addmm": 0, "baddbmm": 0, "addmv": 0, "convolution": 0,
    "convolution_backward": 0, "native_layer_norm": 2, "native_layer_norm_backward": 0,
    "nll_loss_forward": 0, "nll_loss_backward": 0, "cumsum": 0,
}  # fmt: skip
# Their CUDA kernels take indices, lengths or settings from the host as well.
TAKES_HOST_TENSORS = re.compile(r"_?(unsafe_)?index(_put|$)|_ctc_loss|_fused_|_foreach_|copy_")

_empty_strided = torch._C._dispatch_get_computed_kernel_for_dispatch_key(
    "aten::empty_strided", torch._C.DispatchKey.CUDA
)
_own_kernels = frozenset(torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"))
_lent: dict[int, Any] = {}  # the storages whose bytes an allocation uses, by its address


def refuse(operator: Operator, why: str) -> NoReturn:
    library.refuse(
        f"PyTorch's operator aten.{operator.name} {why} on the CPU; run the script on a GPU"
    )


class _Aliases:
    """Tensors on the CPU that share the bytes of tensors on the device."""

    def __init__(self) -> None:
        self.storages: dict[int, Any] = {}
        self.pairs: dict[int, tuple[Tensor, Tensor]] = {}  # by the id of the one on the device

    def __call__(self, tensor: Tensor) -> Tensor:
        if not tensor.is_cuda:
            return tensor
        if id(tensor) not in self.pairs:
            self.pairs[id(tensor)] = tensor, self._make(tensor)
        return self.pairs[id(tensor)][1]

    def _make(self, tensor: Tensor) -> Tensor:
        if not tensor.numel():
            return torch.empty_strided(
                tensor.shape, tensor.stride(), dtype=tensor.dtype, device=CPU
            )
        storage = tensor.untyped_storage()
        address = storage.data_ptr()
        if address not in self.storages:
            data = services.bytes_at(address)
            if not data:
                raise RuntimeError("CUDA error: an illegal memory access was encountered")
            wrap = torch._C._construct_storage_from_data_pointer
            self.storages[address] = wrap(data, CPU, storage.nbytes())
        alias = torch.empty(0, dtype=tensor.dtype, device=CPU)
        alias.set_(self.storages[address], tensor.storage_offset(), tensor.shape, tensor.stride())
        alias = alias.conj() if tensor.is_conj() else alias
        return torch._neg_view(alias) if tensor.is_neg() else alias


def _to_device(result: Tensor, device: Any) -> Tensor:
    result = result.resolve_conj().resolve_neg()
    tensor = _empty_strided.call_boxed(
        CUDA_KEYS, result.shape, result.stride(), dtype=result.dtype, device=device
    )
    address, size, storage = (
        tensor.data_ptr(),
        tensor.untyped_storage().nbytes(),
        result.untyped_storage(),
    )
    # An alias's storage is not resizable. The engine accesses whole words.
    if size >= SMALLEST_LENT and size % 4 == 0 and storage.resizable() and storage.nbytes() == size:
        while returned := services.next_returned():
            del _lent[returned]
        _lent[address] = storage
        services.lend(address, result.data_ptr())
    elif size:
        ctypes.memmove(services.bytes_at(address), result.data_ptr(), size)
    return tensor


def _require_one_device(operator: Operator, tensors: list[Tensor]) -> None:
    used = {str(t.device) for t in tensors if t.is_cuda or (t.is_cpu and t.dim() and t.numel())}
    if (
        (len(used) > 1 or "cpu" in used)
        and (operator.qualified in _own_kernels or operator.name == "convolution")
        and not TAKES_HOST_TENSORS.match(operator.name)
    ):
        first, second, *_ = *sorted(used, reverse=True), "cuda:0"
        raise RuntimeError(
            "Expected all tensors to be on the same device, but found at least two devices, "
            f"{first} and {second}! (in aten.{operator.name})"
        )


@functools.cache
def _kernel_for(operator: Operator) -> Callable[..., Any]:
    if substitute := substitutes.find(operator):
        return substitute
    if torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator.qualified, "CPU"):
        return operator.call  # type: ignore[no-any-return]
    return substitutes.decomposition_of(operator) or refuse(operator, "has no kernel that runs")


def _call(operator: Operator, given: dict[str, Any]) -> Any:
    kernel = _kernel_for(operator)
    if operator.is_random:
        return randomness.call(kernel, given, takes_generator="generator" in operator.names)
    return kernel(**given)


def _call_on_copies(operator: Operator, given: dict[str, Any], half: Any) -> tuple[Any, list[Any]]:
    """Copies can be resized, and are float32 in place of `half`. Also returns those it wrote."""

    def copy(tensor: Tensor) -> Tensor:
        return tensor.float() if tensor.dtype is half else tensor.clone()

    def narrow(tensor: Tensor) -> Tensor:
        return tensor.to(half) if tensor.dtype is torch.float32 else tensor

    copies = {name: views.map_tensors(copy, value) for name, value in given.items()}
    result = _call(operator, copies)
    written = [tensor for tensor, use in operator.tensors(copies) if use & WRITTEN]
    if half is None or written:
        return result, written
    kept = WIDENED.get(operator.name)
    if kept:
        return (*views.map_tensors(narrow, result[:-kept]), *result[-kept:]), written
    return views.map_tensors(narrow, result), written


def _call_as_cuda_would(
    operator: Operator, given: dict[str, Any], tensors: list[Tensor]
) -> tuple[Any, list[Tensor]]:
    """Returns the result, and what the written arguments have become."""
    floats = {tensor.dtype for tensor in tensors if tensor.is_floating_point()}
    half = next((dtype for dtype in HALVES if dtype in floats), None)
    # A product of two types is an error, which the kernel for the CPU raises too.
    is_sound = len(floats) == 1 or "norm" in operator.name
    if (
        half
        and operator.name in WIDENED
        and is_sound
        and not (given.get("out_dtype") or given.get("dtype"))
    ):
        return _call_on_copies(operator, given, half)
    try:
        result = _call(operator, given)
    except RuntimeError as error:
        message = str(error)
        if "not resizable" in message:
            return _call_on_copies(operator, given, None)
        if (
            half
            and re.search("Half|BFloat16", message)
            and re.search("not implemented|nsupported", message)
        ):
            return _call_on_copies(operator, given, half)
        if message.startswith("Could not run"):
            refuse(operator, "has no kernel that runs")
        raise
    return result, [tensor for tensor, use in operator.tensors(given) if use & WRITTEN]


def _write_back(target: Tensor, alias: Tensor, outcome: Tensor) -> None:
    if outcome is alias and alias.shape == target.shape:
        return
    if outcome.shape != target.shape:
        target.resize_(outcome.shape)
        if outcome.numel() * outcome.element_size() == views.span_of(outcome):
            target.as_strided_(outcome.shape, outcome.stride())
    _Aliases()(target).copy_(outcome)


def _makes_host_wait(operator: Operator, tensors: list[Tensor]) -> bool:
    """The host needs a value, or the number of elements that a mask selects."""
    if operator.name == "index" or "index_put" in operator.name:
        return any(tensor.dtype is torch.bool for tensor in tensors[1:])
    return not operator.tags.isdisjoint(("dynamic_output_shape", "data_dependent_output"))


def run(operator: Operator, given: dict[str, Any]) -> Any:
    uses = operator.tensors(given)
    tensors = [tensor for tensor, _ in uses]
    _require_one_device(operator, tensors)
    device = next((tensor.device for tensor in tensors if tensor.is_cuda), given.get("device"))
    alias = _Aliases()
    on_host = {
        **given,
        **{name: views.map_tensors(alias, given[name]) for name in operator.uses if name in given},
    }
    if "device" in given:
        on_host["device"] = CPU
    result, outcomes = _call_as_cuda_would(operator, on_host, tensors)

    targets = {}
    written = [tensor for tensor, use in uses if use & WRITTEN]
    for target, outcome in zip(written, outcomes, strict=True):
        _write_back(target, alias(target), outcome)
        targets[id(outcome)] = target
    if _makes_host_wait(operator, tensors):
        torch.cuda.current_stream(device).synchronize()

    def place(tensor: Tensor) -> Tensor:
        if tensor.is_nested or tensor.is_quantized:
            refuse(operator, "gives a nested or quantized tensor, which is not supported")
        if not views.is_dense(tensor):
            return tensor.to(device)
        return targets[id(tensor)] if id(tensor) in targets else _to_device(tensor, device)

    return views.map_tensors(place, result)
