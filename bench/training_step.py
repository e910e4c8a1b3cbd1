"""Times a small transformer's training step, in which one tiny kernel is the user's own."""

# mypy: ignore-errors

import time

import torch
import triton
import triton.language as tl

WARM_STEPS, STEPS = 3, 10
BATCH, TOKENS, WIDTH = 32, 256, 512


@triton.jit
def accumulate(loss, total):
    tl.store(total, tl.load(total) + tl.load(loss))


layer = torch.nn.TransformerEncoderLayer(WIDTH, 8, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 4).cuda()
optimizer = torch.optim.AdamW(model.parameters())
inputs = torch.randn(BATCH, TOKENS, WIDTH, device="cuda")
total = torch.zeros(1, device="cuda")

for step in range(WARM_STEPS + STEPS):
    if step == WARM_STEPS:
        torch.cuda.synchronize()
        start = time.perf_counter()
    loss = (model(inputs) - inputs).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    accumulate[(1,)](loss, total)
torch.cuda.synchronize()
print("training_step", f"{(time.perf_counter() - start) / STEPS:.6f}")
