"""Trains a small model beside a thread that loads data. With "ranges", it marks its phases; with
"emit", PyTorch marks each operation."""

import contextlib
import sys
import threading
import time

import torch

STEPS, MODE = int(sys.argv[2]), sys.argv[1]
phase = torch.cuda.nvtx.range if MODE == "ranges" else lambda name: contextlib.nullcontext()
weight = torch.randn(2048, 2048, device="cuda", requires_grad=True)
batch = torch.randn(2048, 2048, device="cuda")
is_done = threading.Event()


def load():
    noise = torch.ones(1024, device="cuda")
    while not is_done.is_set():
        noise.erfinv_()
        time.sleep(0.002)


def heavy(x):
    for _ in range(3):
        x = x @ weight
    return x


def light(x):
    return x @ weight


def gradients(loss):
    loss.backward()


def step():
    with phase("forward"):
        loss = light(heavy(batch)).mean()
    with phase("backward"):
        gradients(loss)
    weight.grad = None
    torch.cuda.synchronize()


loader = threading.Thread(target=load)
loader.start()
with torch.autograd.profiler.emit_nvtx(enabled=MODE == "emit"):
    for _ in range(STEPS):
        with phase("step"):
            step()
is_done.set()
loader.join()
