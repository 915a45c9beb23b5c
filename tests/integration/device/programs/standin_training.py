"""Trains with standin_framework.c, which the package `framework` has loaded."""

import sys
import threading
from contextlib import contextmanager

import framework
from framework import library

STEPS = 100


@contextmanager
def annotate(name):
    library.push(name.encode())
    yield
    library.pop()


def attention():
    framework.launch(b"gemm", 900_000)


def projection():
    for _ in range(2):
        framework.launch(b"gemm", 150_000)


def step():
    with annotate("forward"):
        attention()
        projection()
    with annotate("backward"):
        framework.backward()


def load():
    for _ in range(5):
        framework.launch(b"in Python", 1000)


def label():
    for number in range(300):
        with annotate(f"batch {number}"), annotate(f"conv2d, seq = {number}, op_id = {number}"):
            pass
        library.start_and_end(f"request {number}".encode())
        with annotate(f"level {number % 8}"), annotate(f"layer {number % 96}"):
            pass
    for number in range(20):
        with annotate(f"XlaModule:#hlo_module=jit_f2,program_id={number}#"):
            pass


library.start()
if sys.argv[1] == "sampled":
    library.standin_launch_until_sampled(b"warm", 100)
for _ in range(STEPS):
    with annotate("step"):
        step()
with annotate("loading"):
    library.load_on_own_stream()
    library.load_beside_a_wait()
    loader = threading.Thread(target=load)
    loader.start()
    loader.join()
label()
