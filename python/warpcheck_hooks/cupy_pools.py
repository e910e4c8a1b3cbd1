"""CuPy's pool rounds sizes up and packs arrays together, which would hide overruns.

So each array gets an allocation of its own. The real pool still serves every request, from memory
that does not exist, and so keeps its accounts and its limit.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from . import library

FIRST_UNREAL_ADDRESS, LARGEST_BLOCK = 1 << 60, 1 << 40


class Owner:
    """Gives its memory back as a pool would take it, without waiting for the device."""

    def __init__(self, address: int, entry: Any) -> None:
        self.address, self.entry, self.free = address, entry, library.free_quietly

    def __del__(self) -> None:
        self.free(self.address)


def hook(cupy: Any) -> None:
    memory, runtime = cupy.cuda.memory, cupy.cuda.runtime
    addresses = itertools.count(FIRST_UNREAL_ADDRESS, LARGEST_BLOCK)

    def pointer_to(address: int, size: int, owner: Any) -> Any:
        unowned = memory.UnownedMemory(address, size, owner, runtime.getDevice())
        return memory.MemoryPointer(unowned, 0)

    def allocate(size: int, entry: Any) -> Any:
        try:
            address = runtime.malloc(size)
        except runtime.CUDARuntimeError:
            raise memory.OutOfMemoryError(size, 0) from None
        library.pool_for_stream(address, cupy.cuda.get_current_stream().ptr)
        return pointer_to(address, size, Owner(address, entry))

    allocators: dict[int, Callable[[int], Any] | None] = {}  # by the pool's id

    class MemoryPool(memory.MemoryPool):  # type: ignore[misc,name-defined]
        # A compiled module that is imported later expects the original's size and table.
        __slots__ = ()
        __pyx_vtable__ = memory.MemoryPool.__pyx_vtable__

        def __init__(self, allocator: Callable[[int], Any] | None = None) -> None:
            super().__init__(lambda size: pointer_to(next(addresses), size, None))
            allocators[id(self)] = allocator

        def malloc(self, size: int) -> Any:
            if not size:
                return memory._malloc(0)
            entry = super().malloc(size)
            allocator = allocators[id(self)]
            if not allocator:
                return allocate(size, entry)
            pointer = allocator(size)
            return pointer_to(pointer.ptr, size, (pointer, entry))

    cupy.cuda.MemoryPool = memory.MemoryPool = MemoryPool
    cupy._default_memory_pool = MemoryPool()
    cupy.cuda.set_allocator(cupy._default_memory_pool.malloc)
