"""What the library is told of a launch, and passes on in any finding to src/report/notes.c."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from . import library, mismatches
from .arguments import Argument, Array, Signature
from .notes import Note as Note
from .notes import described as described


def note_on(array: Array, name: str, variable: str, parameter: int) -> Note:
    """`name` is the kernel's for the array, and `variable` the script's. Each may be empty."""
    note: Note = {"name": name, "variable": variable, "parameter": parameter}
    note["address"] = array.address
    if array.dtype is not None:
        kind = array.dtype.name if array.dtype.kind != "V" else "record"
        note.update(type=kind, size=array.dtype.itemsize, shape=array.shape)
    if array.strides is not None:
        note["strides"] = array.strides
    return note


def judged(
    front_end: str, arrays: list[Note], is_sound: bool
) -> contextlib.AbstractContextManager[None]:
    """The same for launches whose types were checked. What follows from a mismatch is excused."""
    if not is_sound:
        for note in arrays:
            library.excuse(note["address"])
    return described(front_end, arrays, is_suspect=not is_sound)


def notes_on(
    arguments: Sequence[Argument], names: Sequence[str], variables: Sequence[str]
) -> list[Note]:
    return [
        note_on(argument, name, variable, index)
        for index, (argument, name, variable) in enumerate(
            zip(arguments, names, variables, strict=False)
        )
        if isinstance(argument, Array)
    ]


@contextlib.contextmanager
def of_raw_kernel(
    front_end: str,
    signature: Signature,
    arguments: Sequence[Argument],
    variables: Sequence[str],
    is_packed: bool,
) -> Iterator[bool]:
    """Checks and describes a launch of a kernel in CUDA C, and gives whether it can run."""
    is_sound = mismatches.check_launch(signature, arguments, variables, is_packed)
    names = [parameter.name for parameter in signature.parameters]
    arrays = notes_on(arguments, names + [""] * len(arguments), variables)
    with judged(front_end, arrays, is_sound):
        yield is_sound or mismatches.can_launch(signature, arguments, is_packed)
