"""A race inside Numba's generator, on states that the launch's own line makes."""

import numpy as np
from numba import cuda
from numba.cuda import random


@cuda.jit
def jitter(generators, points):
    # global-race: follows threadIdx.x alone | cuda.grid(1) | not atomic
    points[cuda.grid(1)] += random.xoroshiro128p_normal_float64(generators, cuda.threadIdx.x)


jitter[3, 16](random.create_xoroshiro128p_states(48, seed=5), np.zeros(48))
