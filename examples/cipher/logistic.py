"""What both cipher programs share: the logistic map, and the interval that stands for each byte."""

from numba import cuda

RATE = 3.99
LOW, HIGH = 0.2, 0.8  # this range is cut into 256 intervals
MOST_STEPS = 65535  # a count is stored in 16 bits


@cuda.jit(device=True)
def advance(x):
    # With no addition to fuse into a multiplication, every device rounds this alike.
    return RATE * x * (1.0 - x)


@cuda.jit(device=True)
def byte_at(x):
    """The byte whose interval holds x, or -1."""
    return int((x - LOW) / (HIGH - LOW) * 256) if LOW <= x < HIGH else -1
