"""Carries uninitialized elements from an operator's arguments to its results.

They are reported only if they reach a kernel's branch or the host, since a script may well compute
on a whole buffer and use a part. Where the flow cannot be told, the results count as initialized.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import torch

from .. import library
from . import services, views
from .schemas import SELECTORS, Operator
from .views import READ, WRITTEN, Tensor

MOST_ELEMENTS = 1 << 24
COPIES = {"copy_", "clone"}
# No arithmetic on it and on ones gives it back, so a result that has it is a copy.
MARKER = 0.8671875


def _values_of(tensor: Tensor) -> Tensor:
    data = bytearray(library.peek(tensor.data_ptr(), views.span_of(tensor))) or bytearray(8)
    return torch.frombuffer(data, dtype=tensor.dtype).as_strided(tensor.shape, tensor.stride())


class Sources:
    """The uninitialized elements that an operator is about to read."""

    def __init__(self, operator: Operator, given: dict[str, Any]) -> None:
        self.operator, self.given = operator, given
        self.masks: dict[int, Tensor] = {}  # by the argument's id
        self.first = services.UnwrittenSource()
        read = [tensor for tensor, use in operator.tensors(given) if use & READ]
        if sum(tensor.numel() for tensor in read) > MOST_ELEMENTS:
            return
        for tensor in read:
            mask, view = (
                torch.zeros(tensor.shape, dtype=torch.bool, device="cpu"),
                views.pack(tensor),
            )
            if view and services.find_unwritten(view, mask.data_ptr(), self.first):
                self.masks[id(tensor)] = mask

    def _outputs(self, given: dict[str, Any], result: Any) -> list[Tensor]:
        written = [tensor for tensor, use in self.operator.tensors(given) if use & WRITTEN]
        return written or list(views.tensors_in(result))

    def _rehearse(self, garbage: float, slope: float = 0) -> list[Tensor]:
        """Runs the operator on the CPU, with ones in place of initialized floats."""

        def stand_in(tensor: Tensor) -> Tensor:
            if not tensor.is_cuda:
                return tensor.clone()
            if not tensor.is_floating_point():
                return _values_of(tensor)
            ones = torch.ones(tensor.shape, dtype=torch.float32, device="cpu")
            if id(tensor) not in self.masks:
                # A single number may be a switch, such as whether to skip an optimizer's step.
                return _values_of(tensor).float() if tensor.numel() == 1 else ones
            ramp = garbage + slope * ones.flatten().cumsum(0).view_as(ones)
            return torch.where(self.masks[id(tensor)], ramp, ones)

        given = {name: views.map_tensors(stand_in, value) for name, value in self.given.items()}
        return self._outputs(given, self.operator.call(**given))

    def _follow_nans(self, outputs: list[Tensor]) -> None:
        """The garbage could be NaN, and so whatever that turns into NaN depends on it."""
        marked, spoiled = self._rehearse(MARKER), self._rehearse(float("nan"))
        for output, plain, probe in zip(outputs, marked, spoiled, strict=False):
            if probe.is_floating_point() and probe.shape == output.shape:
                mask = probe.isnan() & ~plain.isnan()
                self._mark(output, mask, computes=bool((plain[mask] != MARKER).any()))

    def _follow_order(self, outputs: list[Tensor]) -> None:
        """An index, as from argmax, depends on the garbage if that can move it."""
        rising, falling = self._rehearse(2, slope=1), self._rehearse(-2, slope=-1)
        for output, high, low in zip(outputs, rising, falling, strict=False):
            if not output.is_floating_point() and high.shape == low.shape == output.shape:
                self._mark(output, high != low, computes=True)

    def _decides_on_host(self) -> bool:
        """The host waits for these to learn an answer, or the size of their result."""
        masks = [t for t, _ in self.operator.tensors(self.given) if t.dtype is torch.bool]
        return self.operator.name in ("equal", "nonzero") or (
            self.operator.name in ("index", "masked_select")
            and any(id(mask) in self.masks for mask in masks)
        )

    def _follow_trail(self, outputs: list[Tensor]) -> None:
        """A kernel's NaN or infinity goes on in the results that are not finite."""
        source = services.UnwrittenSource(computed=self.first.trail)
        for output in outputs:
            if output.is_floating_point() and (view := views.pack(output)):
                mask = ~_values_of(output).double().isfinite().contiguous()
                services.set_unwritten(view, mask.data_ptr(), source, True)

    def _mark(self, output: Tensor, mask: Tensor, computes: bool) -> None:
        if views.is_dense(output) and (view := views.pack(output)):
            mask = mask.expand(output.shape).contiguous()
            services.set_unwritten(view, mask.data_ptr(), self.first, computes)

    def pass_on(self, result: Any) -> None:
        operator, outputs = self.operator, self._outputs(self.given, result)
        if self.first.trail:
            self._follow_trail(outputs)
        if not self.masks or operator.is_random:
            return
        selects = operator.name == "where" or SELECTORS.match(operator.name)
        if self._decides_on_host():
            services.report_unwritten(self.first)
        elif operator.name in COPIES or ("pointwise" in operator.tags and not selects):
            mask = functools.reduce(torch.logical_or, self.masks.values())
            for output in outputs:
                self._mark(output, mask, computes=operator.name not in COPIES)
        elif "reduction" in operator.tags and all(output.numel() == 1 for output in outputs):
            for output in outputs:
                self._mark(output, torch.ones((), dtype=torch.bool, device="cpu"), computes=True)
        else:
            # A rehearsal fails for a kernel that only CUDA has.
            with contextlib.suppress(RuntimeError, IndexError, TypeError, ValueError):
                self._follow_nans(outputs)
                if not all(output.is_floating_point() for output in outputs):
                    self._follow_order(outputs)
