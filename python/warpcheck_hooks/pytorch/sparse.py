"""With no GPU, operators on sparse tensors run on copies of them."""

from __future__ import annotations

import functools
import re
import warnings
from typing import Any

import torch

from . import copies, schemas
from .operators import untraced
from .schemas import Operator

# These only put a tensor together from dense parts, or copy those.
ASSEMBLERS = re.compile(r"copy_|empty|clone|_coalesced_|.*resize|_sparse_\w+_tensor|zero_")

_aten = torch.library.Library("aten", "IMPL")  # the registrations last as long as it does
_operator = functools.cache(Operator)


def _kernel(qualified: str, /, *args: Any, **kwargs: Any) -> Any:
    operator = _operator(qualified, None)
    return copies.run(operator, operator.bind(args, kwargs))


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
