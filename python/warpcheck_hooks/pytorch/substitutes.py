"""Operators, or forms of them, that PyTorch has only for CUDA. Each takes its schema's names."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import torch

from .schemas import Operator
from .views import Tensor

Kernel = Callable[..., Any]


def _widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def _softmax(call: Kernel, self: Tensor, dim: int, half_to_float: bool) -> Any:
    """The CPU's kernel for halves rounds more often than a GPU's."""
    if not self.is_floating_point():
        return call(self, dim, half_to_float)  # which raises
    result = call(_widened(self), dim, False)
    return result if half_to_float else result.to(self.dtype)


def _softmax_backward(
    call: Kernel, grad_output: Tensor, output: Tensor, dim: int, input_dtype: Any
) -> Any:
    output = _widened(output)
    return call(_widened(grad_output), output, dim, output.dtype).to(input_dtype)


def _product(call: Kernel, out_dtype: Any, **given: Any) -> Any:
    wide = {name: each.float() if torch.is_tensor(each) else each for name, each in given.items()}
    return call.overloadpacket.default(**wide).to(out_dtype)  # type: ignore[attr-defined]


def _histogram(call: Kernel, self: Tensor, **given: Any) -> Any:
    return call(self if self.is_floating_point() else self.double(), **given).to(self.dtype)


# --- Normalization


def _rms_norm(
    _: Kernel, input: Tensor, normalized_shape: list[int], weight: Tensor, eps: float | None
) -> Any:
    wide = _widened(input)
    axes = list(range(-len(normalized_shape), 0))
    eps = torch.finfo(wide.dtype).eps if eps is None else eps
    rstd = (wide.square().mean(axes, keepdim=True) + eps).rsqrt()
    return (wide * rstd * (1 if weight is None else weight)).to(input.dtype).contiguous(), rstd


# --- Recurrent cells. A workspace holds what the backward pass needs.


def _biased(gates: Tensor, bias: Tensor) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    _: Kernel,
    input_gates: Tensor,
    hidden_gates: Tensor,
    cx: Tensor,
    input_bias: Tensor = None,
    hidden_bias: Tensor = None,
) -> Any:
    gates = _biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)
    admit, forget, cell, emit = gates.chunk(4, 1)
    admit, forget, cell, emit = admit.sigmoid(), forget.sigmoid(), cell.tanh(), emit.sigmoid()
    cy = forget * cx + admit * cell
    return emit * cy.tanh(), cy, torch.cat([admit, forget, cell, emit], 1)


def _lstm_cell_backward(
    _: Kernel,
    grad_hy: Tensor,
    grad_cy: Tensor,
    cx: Tensor,
    cy: Tensor,
    workspace: Tensor,
    has_bias: bool,
) -> Any:
    admit, forget, cell, emit = workspace.chunk(4, 1)
    grad_hy, squashed = 0 if grad_hy is None else grad_hy, cy.tanh()
    grad_c = _biased(grad_hy * emit * (1 - squashed * squashed), grad_cy)
    parts = [
        grad_c * cell * admit * (1 - admit),
        grad_c * cx * forget * (1 - forget),
        grad_c * admit * (1 - cell * cell),
        grad_hy * squashed * emit * (1 - emit),
    ]
    grad_gates = torch.cat(parts, 1)
    return grad_gates, grad_c * forget, grad_gates.sum(0) if has_bias else None


def _gru_cell(
    _: Kernel,
    input_gates: Tensor,
    hidden_gates: Tensor,
    hx: Tensor,
    input_bias: Tensor = None,
    hidden_bias: Tensor = None,
) -> Any:
    input_reset, input_update, input_new = _biased(input_gates, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden_gates, hidden_bias).chunk(3, 1)
    reset, update = (input_reset + hidden_reset).sigmoid(), (input_update + hidden_update).sigmoid()
    new = (input_new + reset * hidden_new).tanh()
    return new + update * (hx - new), torch.cat([reset, update, new, hx, hidden_new], 1)


def _gru_cell_backward(_: Kernel, grad_hy: Tensor, workspace: Tensor, has_bias: bool) -> Any:
    reset, update, new, hx, hidden_new = workspace.chunk(5, 1)
    grad_update = grad_hy * (hx - new) * update * (1 - update)
    grad_new = grad_hy * (1 - update) * (1 - new * new)
    grad_reset = grad_new * hidden_new * reset * (1 - reset)
    grad_input = torch.cat([grad_reset, grad_update, grad_new], 1)
    grad_hidden = torch.cat([grad_reset, grad_update, grad_new * reset], 1)
    biases = (grad_input.sum(0), grad_hidden.sum(0)) if has_bias else (None, None)
    return grad_input, grad_hidden, grad_hy * update, *biases


SUBSTITUTES: dict[str, Kernel] = {
    "_softmax": _softmax,
    "_log_softmax": _softmax,
    "_softmax_backward_data": _softmax_backward,
    "_log_softmax_backward_data": _softmax_backward,
    "mm.dtype": _product,
    "bmm.dtype": _product,
    "addmm.dtype": _product,
    "baddbmm.dtype": _product,
    "histc": _histogram,
    "_fused_rms_norm": _rms_norm,
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_lstm_cell_backward_impl": _lstm_cell_backward,
    "_thnn_fused_gru_cell": _gru_cell,
    "_thnn_fused_gru_cell_backward": _gru_cell_backward,
}


def find(operator: Operator) -> Kernel | None:
    substitute = SUBSTITUTES.get(operator.qualified.removeprefix("aten::"))
    return functools.partial(substitute, operator.call) if substitute else None


def decomposition_of(operator: Operator) -> Kernel | None:
    """PyTorch's own definition of the operator in terms of others."""
    decompose = importlib.import_module("torch._decomp").decomposition_table.get(operator.call)
    if not decompose:
        return None
    keywords = {each.name for each in operator.call._schema.arguments if each.kwarg_only}

    def kernel(**given: Any) -> Any:
        in_order = (value for name, value in given.items() if name not in keywords)
        return decompose(*in_order, **{name: given[name] for name in keywords & set(given)})

    return kernel
