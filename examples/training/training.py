"""Trains a layer that gives each feature a gain. The other scripts supply its backward kernel."""

import sys

import torch
import triton
import triton.language as tl

SAMPLES, FEATURES, BLOCK = 64, 100, 128


@triton.jit
def apply_gains(x, gains, y, n, block: tl.constexpr):
    columns = tl.arange(0, block)
    at, inside = tl.program_id(0) * n + columns, columns < n
    tl.store(
        y + at, tl.load(x + at, mask=inside) * tl.load(gains + columns, mask=inside), mask=inside
    )


def train(gains_gradient):
    class Gains(torch.autograd.Function):
        @staticmethod
        def forward(context, x, gains):
            y = torch.empty_like(x)
            apply_gains[(SAMPLES,)](x, gains, y, FEATURES, BLOCK)
            context.save_for_backward(x)
            return y

        @staticmethod
        def backward(context, grad_y):
            (x,) = context.saved_tensors
            grad_gains = torch.zeros(FEATURES, device="cuda")
            gains_gradient[(SAMPLES,)](x, grad_y.contiguous(), grad_gains, FEATURES, BLOCK)
            return None, grad_gains

    torch.manual_seed(0)
    x, wanted = torch.randn(SAMPLES, FEATURES, device="cuda"), torch.rand(FEATURES, device="cuda")
    gains = torch.ones(FEATURES, device="cuda", requires_grad=True)
    optimizer = torch.optim.SGD([gains], lr=30)
    for _ in range(20):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(Gains.apply(x, gains), x * wanted).backward()
        optimizer.step()

    error = (gains - wanted).abs().max().item()
    print(f"{'ok' if error < 1e-3 else 'wrong'}: the gains are within {error:.1e} of those wanted")
    sys.exit(error >= 1e-3)
