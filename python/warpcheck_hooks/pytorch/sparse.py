"""With no GPU, operators on sparse tensors run on copies of them."""

from __future__ import annotations

import functools
import re
import warnings
from typing import Any

import torch

from . import schemas, views
from .operators import untraced
from .schemas import Operator
from .views import WRITTEN, Tensor

# These only put a tensor together from dense parts, or copy those.
ASSEMBLERS = re.compile(r"copy_|empty|clone|_coalesced_|.*resize|_sparse_\w+_tensor|zero_")

_aten = torch.library.Library("aten", "IMPL")  # the registrations last as long as it does
_operator = functools.cache(Operator)


def _kernel(qualified: str, /, *args: Any, **kwargs: Any) -> Any:
    operator = _operator(qualified, None)
    given = operator.bind(args, kwargs)
    copies = {name: views.map_tensors(torch.Tensor.cpu, value) for name, value in given.items()}
    result = operator.call(**copies)
    targets: dict[int, Tensor] = {}
    pairs = zip(operator.tensors(given), operator.tensors(copies), strict=True)
    for (target, use), (outcome, _) in pairs:
        if use & WRITTEN:
            if target.layout is not torch.sparse_coo:
                target.resize_as_(outcome.cuda())
            targets[id(outcome)] = target.copy_(outcome.cuda())
    return views.map_tensors(
        lambda each: targets[id(each)] if id(each) in targets else each.cuda(), result
    )


def take_over() -> None:
    untraced(_kernel)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a kernel is overridden
        for key in ("SparseCUDA", "SparseCsrCUDA"):
            for qualified in torch._C._dispatch_get_registrations_for_dispatch_key(key):
                if (
                    qualified.startswith("aten::")
                    and schemas.runs_kernels(qualified, has_own_kernel=False)
                    and not ASSEMBLERS.match(schemas.base_name(qualified))
                ):
                    _aten.m.impl(qualified, key, functools.partial(_kernel, qualified), False)
