"""Trains a small model, and counts its labels and sums its weights with kernels of its own.

Each kernel has a race, unless --fixed is given. With --overrun, the extension leaves its tensor.
"""

import sys

import torch
import triton
import triton.language as tl
from torch.utils.cpp_extension import load_inline

CLASSES = 4
FIXED = "--fixed" in sys.argv

SOURCE = """
__global__ void count_labels(const long *labels, int *counts, int n, bool is_fixed)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    if (is_fixed)
        atomicAdd(&counts[labels[i]], 1); // overruns
    else
        counts[labels[i]] += 1; // races
}

void count(torch::Tensor labels, torch::Tensor counts, bool is_fixed)
{
    int n = labels.numel();
    int blocks = (n + 63) / 64;
    count_labels<<<blocks, 64>>>(labels.data_ptr<long>(), counts.data_ptr<int>(), n, is_fixed);
}
"""


@triton.jit
def add_up(values, total, n, is_fixed: tl.constexpr, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    part = tl.sum(tl.load(values + offsets, mask=offsets < n, other=0))
    if is_fixed:
        tl.atomic_add(total, part)
    else:
        tl.store(total, tl.load(total) + part)  # races


def train(inputs, labels):
    layers = [torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, CLASSES)]
    model = torch.nn.Sequential(*layers).cuda()
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.02), []
    for _ in range(30):
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return model, losses


torch.manual_seed(1)
inputs = torch.randn(512, 16).pin_memory().to("cuda", non_blocking=True)
labels = inputs[:, :CLASSES].argmax(1)
model, losses = train(inputs, labels)

declaration = "void count(torch::Tensor labels, torch::Tensor counts, bool is_fixed);"
extension = load_inline("labels", declaration, SOURCE, functions=["count"])
counts = torch.zeros(CLASSES - ("--overrun" in sys.argv), dtype=torch.int32, device="cuda")
extension.count(labels, counts, FIXED)

weights, total = model[0].weight.detach(), torch.zeros(1, device="cuda")
add_up[(weights.numel() // 128,)](weights, total, weights.numel(), FIXED, 128)

is_right = counts.tolist() == labels.bincount().tolist() and abs(total - weights.sum()) < 1e-2
print("ok" if is_right and losses[-1] < losses[0] / 2 else "wrong")
