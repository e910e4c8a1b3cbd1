"""Which arguments cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col accept."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Driver

# In the calls' order, after the map. The arrays have room for any rank.
COMMON = {
    "type": 6,
    "rank": 3,
    "address": 0,
    "sizes": [64] * 5,
    "strides": [128 << 6 * i for i in range(5)],
}
LAST = {"steps": [1] * 5, "interleave": 0, "swizzle": 0, "promotion": 0, "fill": 0}
CALLS = {
    "Tiled": COMMON | {"box": [16, 4, 4, 4, 4]} | LAST,
    "Im2col": COMMON | {"lower": [0] * 3, "upper": [0] * 3, "channels": 16, "pixels": 32} | LAST,
}

# Each is tried on each call that has those arguments. A list replaces the start of an array.
CHANGES: list[dict[str, Any]] = [
    {},
    *({"type": number} for number in range(18)),
    *({"type": number, "fill": 1} for number in range(13)),
    *(
        {"rank": rank, "interleave": kind, "swizzle": kind // 2}
        for rank in range(7)
        for kind in range(3)
    ),
    *(
        {"address": start, "interleave": kind, "swizzle": kind // 2}
        for start in (8, 16, 32)
        for kind in range(3)
    ),
    *(
        {"sizes": sizes}
        for sizes in ([0], [64, 0], [1], [128], [64, 64, 1 << 32], [64, 64, (1 << 32) + 1])
    ),
    *(
        {"strides": strides}
        for strides in ([0], [16], [136], [144], [128, 128], [128, (1 << 40) - 16], [128, 1 << 40])
    ),
    {"strides": [144], "interleave": 2, "swizzle": 1},
    *({"box": box} for box in ([0], [4], [8], [12], [256], [264], [16, 0], [16, 256], [16, 257])),
    *(
        {"box": box}
        for box in ([256, 64, 4], [256, 114, 4], [256, 115, 4], [256, 128, 4], [256, 256, 256])
    ),
    *({"box": [width], "interleave": 1} for width in (1, 4, 8, 256)),
    *({"steps": steps} for steps in ([0], [2], [8], [9], [1, 0], [1, 8], [1, 9])),
    *({"swizzle": kind, "interleave": other} for kind in range(8) for other in range(4)),
    *({"swizzle": kind, "box": [width]} for kind in (1, 2, 3) for width in (8, 24, 32, 40, 64, 72)),
    *({"swizzle": kind, "channels": width} for kind in (1, 2, 3) for width in (8, 24, 32, 64, 72)),
    *({"promotion": kind} for kind in (3, 4)),
    {"fill": 2},
    *({"channels": count} for count in (0, 4, 8, 256, 264)),
    *({"pixels": count} for count in (0, 1, 1024, 1025)),
    *({"channels": 256, "pixels": count} for count in (256, 456, 457, 1024)),
    *(
        {"rank": rank, "lower": [-limit - more]}
        for rank, limit in ((3, 32768), (4, 128), (5, 16))
        for more in (0, 1)
    ),
    *(
        {"rank": rank, "upper": [limit + more]}
        for rank, limit in ((3, 32767), (4, 127), (5, 15))
        for more in (0, 1)
    ),
    *({"lower": [32], "upper": [upper]} for upper in (-31, -32, -33)),
]


def argument(name: str, value: Any, change: Any, tensor: int) -> Any:
    if name == "address":
        return ctypes.c_void_p(tensor + (change or 0))
    if not isinstance(value, list):
        return value if change is None else change
    kind = ctypes.c_uint64 if name in ("sizes", "strides") else ctypes.c_int32
    return (kind * 8)(*(change or []), *value[len(change or []) :], 1)


def run(driver: Driver) -> Iterator[tuple[str, np.ndarray]]:
    tensor = driver.upload(np.zeros(1 << 20, "u1"))
    room = ctypes.create_string_buffer(192)
    into = ctypes.c_void_p(ctypes.addressof(room) + -ctypes.addressof(room) % 64)
    for call, usual in CALLS.items():
        encode = getattr(driver.library, f"cuTensorMapEncode{call}")
        for change in CHANGES:
            if change.keys() <= usual.keys():
                arguments = (
                    argument(*each, change.get(each[0]), tensor.value or 0)
                    for each in usual.items()
                )
                yield f"{call} {change}", np.array([encode(into, *arguments)], "i4")
