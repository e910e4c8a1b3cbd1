"""Runs an operator on copies of its tensors on the host, where nothing more direct will do."""

from __future__ import annotations

from typing import Any

import torch

from . import views
from .schemas import Operator
from .views import WRITTEN, Tensor


def run(operator: Operator, given: dict[str, Any]) -> Any:
    uses = operator.tensors(given)
    device = next(tensor.device for tensor, _ in uses if tensor.is_cuda)
    copies = {name: views.map_tensors(torch.Tensor.cpu, value) for name, value in given.items()}
    result = operator.call(**copies)
    targets: dict[int, Tensor] = {}
    for (target, use), (outcome, _) in zip(uses, operator.tensors(copies), strict=True):
        if use & WRITTEN:
            uploaded = outcome.to(device)
            if target.layout is not torch.sparse_coo:
                target.resize_as_(uploaded)
            targets[id(outcome)] = target.copy_(uploaded)

    def place(tensor: Tensor) -> Tensor:
        return targets[id(tensor)] if id(tensor) in targets else tensor.to(device)

    return views.map_tensors(place, result)
