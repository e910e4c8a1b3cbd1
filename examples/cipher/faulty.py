"""Baptista's cipher: each character is stored as the number of steps that the logistic map takes to
reach that character's interval.

    warpcheck faulty.py [TEXT]

The mistakes: the kernel never advances the map, so it stores nothing, and the host prints what
device_array_like happened to hold. Nor does it use its thread's index. The stream, which looks
guilty since the output changes from run to run, is used correctly.
"""

import sys

import numpy as np
from logistic import MOST_STEPS, advance, byte_at
from numba import cuda

KEY = 0.1234567


@cuda.jit
def encrypt(text, key, counts):
    x = key
    for i in range(text.size):
        for steps in range(1, 1000):
            if byte_at(x) == text[i]:
                counts[i] = steps
                break


def decrypt_on_host(counts: list[int]) -> list[int]:
    x, text = KEY, []
    for count in counts:
        for _ in range(min(count, MOST_STEPS)):
            x = advance.py_func(x)
        text.append(byte_at.py_func(x))
    return text


def main() -> int:
    message = " ".join(sys.argv[1:]) or "attack at dawn"
    characters = np.array(list(message.encode()), np.int32)
    stream = cuda.stream()
    with stream.auto_synchronize():
        text = cuda.to_device(characters, stream)
        counts = cuda.device_array_like(characters, stream)
        encrypt[30, 128, stream](text, KEY, counts)
        cipher = counts.copy_to_host(stream=stream)
    print(cipher)

    is_right = decrypt_on_host(cipher.tolist()) == characters.tolist()
    print("ok: it decrypts to the text" if is_right else "wrong: it does not decrypt to the text")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
