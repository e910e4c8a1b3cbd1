"""Heat spreads over a plate, in CuPy's array operations and one kernel of the user's own."""

# mypy: ignore-errors

import cupy as cp
import numpy as np

SIDE, STEPS = 512, 100

blend = cp.ElementwiseKernel("T old, T around", "T out", "out = old / 2 + around / 8", "blend")


def spread(plate, mix):
    for _ in range(STEPS):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] = mix(plate[1:-1, 1:-1], around)
    return float(plate.max()), float(plate.sum())


start = np.random.default_rng(0).random((SIDE, SIDE), dtype=np.float32)
got = spread(cp.asarray(start), blend)
np.testing.assert_allclose(got, spread(start, lambda old, around: old / 2 + around / 8), rtol=1e-4)
