"""Lets CUDA's generators decide the random numbers of operators that run on the CPU.

Such a generator is a seed and an offset. Each operator seeds a generator for the CPU from both, and
moves the offset on. So seeds and saved states work, though the numbers are not a GPU's.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

import torch

OFFSET_STEP = 4  # the least that PyTorch allows


def _next_seed(generator: Any) -> int:
    offset = generator.get_offset()
    generator.set_offset(offset + OFFSET_STEP)
    digest = hashlib.blake2b(f"{generator.initial_seed()} {offset}".encode(), digest_size=7)
    return int.from_bytes(digest.digest(), "little")


def call(kernel: Callable[..., Any], given: dict[str, Any], takes_generator: bool) -> Any:
    generator = given.get("generator") or torch.cuda.default_generators[0]
    if generator.device.type != "cuda":
        raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
    seed = _next_seed(generator)
    if takes_generator:
        return kernel(**{**given, "generator": torch.Generator("cpu").manual_seed(seed)})
    scripts_own = torch.default_generator.get_state()
    torch.default_generator.manual_seed(seed)
    try:
        return kernel(**given)
    finally:
        torch.default_generator.set_state(scripts_own)
