"""An eager PyTorch loop whose kernels are shorter than their launches. It prints its clock after
each step, as CloverLeaf does."""

import sys
import time

import torch

torch.manual_seed(0)
block = (lambda: torch.nn.Linear(256, 256), lambda: torch.nn.LayerNorm(256), torch.nn.GELU)
model = torch.nn.Sequential(*(layer() for _ in range(8) for layer in block)).cuda()
parameters = list(model.parameters())
batch = torch.randn(64, 256, device="cuda")
for step in range(int(sys.argv[1])):
    loss = model(batch).square().mean()
    gradients = torch.autograd.grad(loss, parameters)
    with torch.no_grad():
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.sub_(gradient, alpha=1e-3)
    if step % 10 == 0:
        loss.item()
    print("Wall clock", time.monotonic(), flush=True)
time.sleep(0.2)  # on one core, autograd's thread may still need Python, and abort at its exit
