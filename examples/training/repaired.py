"""A backward kernel with one program for each sample. Each adds to the gradient in one step."""

import triton
import triton.language as tl
from training import train


@triton.jit
def gains_gradient(x, grad_y, grad, n, block: tl.constexpr):
    columns = tl.arange(0, block)
    at, inside = tl.program_id(0) * n + columns, columns < n
    term = tl.load(x + at, mask=inside) * tl.load(grad_y + at, mask=inside)
    tl.atomic_add(grad + columns, term, mask=inside)


train(gains_gradient)
