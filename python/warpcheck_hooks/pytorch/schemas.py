"""What each of PyTorch's operators does with its arguments, by its schema and its tags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import torch

from .views import IN_PART, READ, WRITTEN, Tensor, tensors_in

ALLOCATORS = {"empty", "empty_strided"}
# They change only a tensor's shape or storage, or give results that stay on the host.
LEFT_ALONE = {
    "as_strided_", "detach_", "resize_", "resize_as_", "_resize_output_", "set_", "squeeze_", "t_",
    "transpose_", "unsqueeze_", "_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "lift",
    "_lazy_clone", "_efficientzerotensor", "_new_zeros_with_same_feature_meta", "_pin_memory",
    "_pack_padded_sequence",
}  # fmt: skip
# They give no tensor and change none, and yet run a kernel.
TESTS = {"equal", "_assert_async"}
# In place, with no regard for the old values. So are the random ones.
OVERWRITERS = {"copy_", "fill_", "zero_", "_foreach_copy_", "_foreach_zero_"}
# Another argument chooses the elements of the first that they access.
SELECTORS = re.compile(r"_?(unsafe_)?(index|scatter|gather|take|put|masked_|embedding)")
VIEW = re.compile(r"Tensor\([a-z]( -> \*)?\)")


def base_name(qualified: str) -> str:
    return qualified.removeprefix("aten::").partition(".")[0]


def has_kernel(qualified: str, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(qualified, key))


def runs_kernels(qualified: str, has_own_kernel: bool) -> bool:
    name = base_name(qualified)
    schema = str(torch._C._get_schema(f"aten::{name}", qualified.partition(".")[2]))
    parameters, _, results = schema.rpartition(" -> ")
    if name in LEFT_ALONE or VIEW.search(schema):
        return False
    # A factory allocates, and calls other operators to fill the tensor.
    if "Device? device" in parameters and not has_own_kernel:
        return False
    return "Tensor" in results or "!)" in parameters or name in TESTS


def cuda_operators() -> Iterator[str]:
    """Those that allocate or access device memory. The rest only call these, or make views."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    own = set(registered("CUDA"))
    shared = registered("CompositeExplicitAutograd")
    shared += registered("CompositeExplicitAutogradNonFunctional")
    for qualified in own.union(shared):
        if qualified.startswith("aten::") and runs_kernels(qualified, qualified in own):
            yield qualified


class Operator:
    def __init__(self, qualified: str, native: Any) -> None:
        self.qualified, self.native = qualified, native
        self.name = base_name(qualified)
        self.title = f"aten.{self.name}".encode()  # which the library keeps
        self.call = getattr(
            getattr(torch.ops.aten, self.name), qualified.partition(".")[2] or "default"
        )
        self.tags = {tag.name for tag in self.call.tags}
        self.is_random = "nondeterministic_seeded" in self.tags
        self.allocates = self.name in ALLOCATORS and qualified != "aten::empty.out"
        parameters = self.call._schema.arguments
        self.names = [parameter.name for parameter in parameters]
        self.uses = {
            parameter.name: self._use_of(parameter, is_first=not index)
            for index, parameter in enumerate(parameters)
            if "Tensor" in str(parameter.type)
        }

    def _use_of(self, parameter: Any, is_first: bool) -> int:
        part = IN_PART if is_first and SELECTORS.match(self.name) else 0
        if not parameter.alias_info or not parameter.alias_info.is_write:
            return READ | part
        if parameter.is_out or self.name in OVERWRITERS or self.is_random:
            return WRITTEN
        return READ | WRITTEN | part

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments by name. `call` takes them so, too."""
        return dict(zip(self.names, args, strict=False), **kwargs)

    def tensors(self, given: dict[str, Any]) -> list[tuple[Tensor, int]]:
        """Each with its use."""
        uses = self.uses.items()
        return [(tensor, use) for name, use in uses for tensor in tensors_in(given.get(name))]
