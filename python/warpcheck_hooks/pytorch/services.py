"""The library's services for tensors. See src/cuda/script_tensors.c."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_int,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

from ..library import service

# The bits that operator_begin returns.
READS_UNWRITTEN, IS_CAPTURED = 1, 2


class UnwrittenSource(Structure):
    """Of src/runtime/tensors/unwritten.h."""

    _fields_ = (
        ("copied", c_uint32),
        ("computed", c_uint32),
        ("trail", c_uint32),
        ("is_computed", c_bool),
    )


operator_begin = service("operator_begin", c_int, c_char_p, c_void_p, c_char_p, c_size_t, c_bool)
operator_end = service("operator_end", None, c_char_p, c_size_t)
has_streams = service("has_streams", c_bool)
find_unwritten = service("find_unwritten", c_bool, c_char_p, c_void_p, POINTER(UnwrittenSource))
set_unwritten = service("set_unwritten", None, c_char_p, c_void_p, POINTER(UnwrittenSource), c_bool)
report_unwritten = service("report_unwritten", None, POINTER(UnwrittenSource))
record_stream = service("record_stream", None, c_uint64, c_void_p)
excuse_all = service("excuse_all", None)
describe_tensors = service("describe_tensors", None, c_char_p, c_size_t, c_char_p, c_size_t)
bytes_at = service("bytes_at", c_uint64, c_uint64)
lend = service("lend", None, c_uint64, c_uint64)
next_returned = service("next_returned", c_uint64)
