"""The hooks for PyTorch. for_torch.py and for_triton.py apply them.

services    the library's side of them
views       tensors, as the library is told of them
arguments   the tensors that a Triton kernel or an extension is given
schemas     what an operator reads and writes
operators   stands in for each operator's CUDA kernel, on both engines
unwritten   carries uninitialized elements through an operator
on_cpu      runs an operator on the CPU engine's memory
copies      runs an operator on copies of its tensors
sparse      does so for sparse tensors
substitutes operators that PyTorch has only for CUDA
randomness  CUDA's generators, for operators that run on the CPU
backends    keeps PyTorch from cuDNN and fused attention, on the CPU
extensions  builds extensions with PTX, and sees what their functions are given
inductor    torch.compile
"""
