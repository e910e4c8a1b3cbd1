"""Baptista's cipher: each byte is stored as the number of steps that the logistic map takes to
reach that byte's interval. It is a teaching cipher, and easily broken: keep no secret with it.

    warpcheck repaired.py [--key=KEY] [encrypt|decrypt INPUT OUTPUT]

The repair: the map advances at each step, and each thread takes a piece of the text, with a
starting point of its own.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from logistic import MOST_STEPS, advance, byte_at
from numba import cuda

BLOCK = 128
PIECE = 16  # bytes for each thread
COUNT = np.dtype("<u2")


@cuda.jit(device=True)
def starting_point(key, piece):
    """Whole numbers keep it the same on every device."""
    return (1 + (key + piece * 2654435761) % 4294967291) / 4294967293


@cuda.jit
def encrypt(text, key, counts):
    piece = cuda.grid(1)
    x = starting_point(key, piece)
    for i in range(piece * PIECE, min((piece + 1) * PIECE, text.size)):
        x, steps = advance(x), 1
        while byte_at(x) != text[i] and steps < MOST_STEPS:
            x, steps = advance(x), steps + 1
        counts[i] = steps


@cuda.jit
def decrypt(counts, key, text):
    piece = cuda.grid(1)
    x = starting_point(key, piece)
    for i in range(piece * PIECE, min((piece + 1) * PIECE, counts.size)):
        for _ in range(counts[i]):
            x = advance(x)
        text[i] = byte_at(x)


def run(kernel, data: bytes, key: int, given: np.dtype, wanted: np.dtype) -> bytes:
    if not data:
        return b""
    stream = cuda.stream()
    with stream.auto_synchronize():
        source = cuda.to_device(np.frombuffer(data, given).copy(), stream)
        target = cuda.device_array(source.size, wanted, stream=stream)
        blocks = (source.size + BLOCK * PIECE - 1) // (BLOCK * PIECE)
        kernel[blocks, BLOCK, stream](source, key, target)
        result = target.copy_to_host(stream=stream)
    return result.tobytes()


def encrypted(text: bytes, key: int) -> bytes:
    return run(encrypt, text, key, np.dtype(np.uint8), COUNT)


def decrypted(cipher: bytes, key: int) -> bytes:
    return run(decrypt, cipher, key, COUNT, np.dtype(np.uint8))


def main() -> int:
    parser = argparse.ArgumentParser(description="Baptista's cipher, a teaching cipher.")
    parser.add_argument("--key", type=int, default=20260101, help="from 0 to 2^32 - 1")
    parser.add_argument("action", nargs="?", choices=["encrypt", "decrypt"])
    parser.add_argument("input", nargs="?", type=Path)
    parser.add_argument("output", nargs="?", type=Path)
    given = parser.parse_args()
    if not 0 <= given.key < 2**32:
        parser.error(f"the key must be from 0 to {2**32 - 1}")
    if given.action and not (given.output and given.input.is_file()):
        parser.error(f"{given.action} needs a file to read and one to write")
    data = given.input.read_bytes() if given.action else b"attack at dawn"
    if given.action == "decrypt" and len(data) % COUNT.itemsize:
        parser.error(f"{given.input} is not a whole number of counts")

    print("This is a teaching cipher, and easily broken: keep no secret with it.")
    there, back = (decrypted, encrypted) if given.action == "decrypt" else (encrypted, decrypted)
    result = there(data, given.key)
    if back(result, given.key) != data:
        print("wrong: the result does not lead back to the input; try another key")
        return 1
    if given.action:
        given.output.write_bytes(result)
    else:
        print(np.frombuffer(result, COUNT))
    print(f"ok: {len(data)} bytes became {len(result)}, which lead back to them")
    return 0


if __name__ == "__main__":
    sys.exit(main())
