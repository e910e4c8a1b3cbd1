"""On the CPU, keeps PyTorch from the closed libraries and fused kernels that it chooses for CUDA.

It then takes the paths that it has for a GPU without them, whatever the script asks for.
"""

from __future__ import annotations

import torch

SWITCHES = {
    "_set_cudnn_enabled": False,
    "_set_sdp_use_flash": False,
    "_set_sdp_use_mem_efficient": False,
    "_set_sdp_use_cudnn": False,
    "_set_sdp_use_math": True,
}


def _ignore(*_: object) -> None:
    pass


def restrict() -> None:
    for switch, setting in SWITCHES.items():
        getattr(torch._C, switch)(setting)
        setattr(torch._C, switch, _ignore)
    vars(type(torch.backends.cudnn))["enabled"].setter = _ignore
    torch._C._cuda_sleep = _ignore  # a kernel that only lets time pass
    torch.backends.mha.set_fastpath_enabled(False)  # it makes nested tensors
