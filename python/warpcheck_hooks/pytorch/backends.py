"""On the CPU, keeps PyTorch from the closed libraries and fused kernels that it chooses for CUDA.

It then takes the paths that it has for a GPU without them, whatever the script asks for.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
import torch.cuda.nccl

SWITCHES = {
    "_set_cudnn_enabled": False,
    "_set_sdp_use_flash": False,
    "_set_sdp_use_mem_efficient": False,
    "_set_sdp_use_cudnn": False,
    "_set_sdp_use_math": True,
}


def _ignore(*_: object) -> None:
    pass


def _broadcast(tensor: torch.Tensor, devices: Sequence[int]) -> list[torch.Tensor]:
    return [tensor.detach().to(f"cuda:{device}") for device in devices]


def _broadcast_all(
    tensors: Sequence[torch.Tensor], devices: Sequence[int], _buffer_size: int
) -> list[list[torch.Tensor]]:
    return [[tensor.detach().to(f"cuda:{device}") for tensor in tensors] for device in devices]


def _avoid_nccl() -> None:
    """DataParallel then copies between devices, as in a build without NCCL."""
    torch.cuda.nccl.is_available = lambda _tensors: False
    torch._C._broadcast = _broadcast
    torch._C._broadcast_coalesced = _broadcast_all


def restrict() -> None:
    for switch, setting in SWITCHES.items():
        getattr(torch._C, switch)(setting)
        setattr(torch._C, switch, _ignore)
    vars(type(torch.backends.cudnn))["enabled"].setter = _ignore
    _avoid_nccl()
    torch._C._cuda_sleep = _ignore  # a kernel that only lets time pass
    torch.backends.mha.set_fastpath_enabled(False)  # it makes nested tensors
