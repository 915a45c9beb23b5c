"""Compiles and runs one function for each of 24 sizes, so each has a program id of its own."""

import jax
import numpy as np


@jax.jit
def scale(x):
    return x * 2 + 1


for size in range(1, 25):
    scale(np.ones(128 * size, np.float32)).block_until_ready()
