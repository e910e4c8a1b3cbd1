"""examples/cipher with the interval's ends computed in the kernel, and a while loop."""

import numpy as np
from numba import cuda


@cuda.jit
def encode(plain, x0, cipher):
    position = cuda.grid(1)
    if position >= len(plain):
        return
    low = 0.2 + plain[position] * 0.6 / 256
    high = low + 0.6 / 256
    orbit, n = x0, 0
    while n < 60000:
        n += 1
        if low <= orbit < high:
            # uninitialized-copy: never ran | 0.1 (an argument) | never changes | not zeros
            cipher[position] = n
            return


message = np.frombuffer(b"attack at dawn", np.uint8).copy()
result = cuda.device_array(message.size, np.int32)
encode[1, 32](cuda.to_device(message), 0.1, result)
print("ok" if result.copy_to_host().all() else "wrong")
