// The kinds of finding that users see, and the causes that the checks tell apart within each.
// A cause is what was observed. The report turns it, with the facts named beside it, into words.
#pragma once

#include <stdbool.h>

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_REMARK, SEVERITY_NONE } Severity;

// clang-format off
#define FINDING_KINDS(X) \
    X(GLOBAL_RACE,        "global-race",        ERROR)   \
    X(SHARED_RACE,        "shared-race",        ERROR)   \
    X(STREAM_RACE,        "stream-race",        ERROR)   \
    X(BARRIER_DIVERGENCE, "barrier-divergence", ERROR)   \
    X(DEADLOCK,           "deadlock",           ERROR)   \
    X(OUT_OF_BOUNDS,      "out-of-bounds",      ERROR)   \
    X(USE_AFTER_FREE,     "use-after-free",     ERROR)   \
    X(MISALIGNED_ACCESS,  "misaligned-access",  ERROR)   \
    X(INVALID_POINTER,    "invalid-pointer",    ERROR)   \
    X(UNINITIALIZED_READ, "uninitialized-read", ERROR)   \
    X(UNINITIALIZED_COPY, "uninitialized-copy", ERROR)   \
    X(TYPE_MISMATCH,      "type-mismatch",      ERROR)   \
    X(API_ERROR,          "api-error",          ERROR)   \
    X(KERNEL_ABORT,       "kernel-abort",       ERROR)   \
    X(SAME_VALUE_RACE,    "same-value-race",    WARNING) \
    X(FRAGILE_SYNC,       "fragile-sync",       WARNING) \
    X(REDUNDANT_THREADS,  "redundant-threads",  WARNING) \
    X(PORTABILITY,        "portability",        WARNING) \
    X(SHORT_GRID,         "short-grid",         WARNING) \
    X(LEAK,               "leak",               WARNING) \
    X(NAN_RESULT,         "nan-result",         WARNING) \
    X(INTEGER_OVERFLOW,   "integer-overflow",   WARNING) \
    X(ORDER_DEPENDENT,    "order-dependent",    REMARK)  \
    /* Not findings about the program, but they travel the same way. */ \
    X(NOTICE,             "notice",             NONE)

#define FINDING_CAUSES(X) \
    /* Two accesses within a launch, the earlier one first; facts.race. */ \
    X(GLOBAL_RACE,             GLOBAL_RACE) \
    X(SHARED_RACE,             SHARED_RACE) \
    X(SAME_VALUE,              SAME_VALUE_RACE) \
    X(VOLATILE_FOR_SYNC,       FRAGILE_SYNC) \
    X(READER_LACKS_FENCE,      FRAGILE_SYNC) \
    X(VOLATILE_PEEK,           FRAGILE_SYNC) /* shown only if a proof makes it a race */ \
    X(DROPPED_LOAD,            FRAGILE_SYNC) /* a race that a replay has found harmless */ \
    X(SHUFFLED_LOAD,           FRAGILE_SYNC) /* likewise */ \
    /* A load through the read-only cache, then a store that came before it; no facts. */ \
    X(STALE_LOAD,              GLOBAL_RACE) \
    /* A warpgroup product (ROLE_COMPUTE), and in the first a use of its result (ROLE_USE). */ \
    X(RESULT_IN_FLIGHT,        SHARED_RACE) \
    X(PRODUCT_UNFENCED,        SHARED_RACE) \
    /* Work in two streams, or in a stream and then the host, the earlier first; facts.range. */ \
    X(UNORDERED_STREAMS,       STREAM_RACE) \
    X(UPLOAD_UNDER_WAY,        STREAM_RACE) /* the earlier is a cudaMemcpy from pageable memory */ \
    X(UPLOAD_NOT_AWAITED,      FRAGILE_SYNC) \
    X(STARTED_EARLY,           STREAM_RACE) /* both are launches of one stream */ \
    X(HOST_TOO_EARLY,          STREAM_RACE) \
    /* Likewise, launches on two devices that lack system scope. */ \
    X(ATOMICS_ACROSS_DEVICES,  STREAM_RACE) \
    X(FENCE_ACROSS_DEVICES,    STREAM_RACE) /* the data, which a flag hands over */ \
    X(FLAG_ACROSS_DEVICES,     FRAGILE_SYNC) \
    /* A ROLE_WAIT place for each group of threads; facts.wait. */ \
    X(DIFFERENT_BARRIERS,      BARRIER_DIVERGENCE) \
    X(LANE_NOT_IN_MASK,        BARRIER_DIVERGENCE) \
    X(MASK_LANES_ABSENT,       BARRIER_DIVERGENCE) \
    X(ENDLESS_SPIN,            DEADLOCK) /* on memory that nobody will change */ \
    X(ENDLESS_LOOP,            DEADLOCK) /* it repeats its state, or has no way out */ \
    X(BLOCKS_DO_NOT_FIT,       DEADLOCK) /* others could not start while these wait */ \
    X(BARRIER_NEVER_FILLS,     DEADLOCK) /* named or counted barriers */ \
    X(PHASE_NEVER_ENDS,        DEADLOCK) /* of an mbarrier; facts.wait.mbarrier */ \
    /* An access to the shared memory of a cluster's block; facts.peer. */ \
    X(PEER_NOT_STARTED,        USE_AFTER_FREE) \
    X(PEER_MAY_HAVE_EXITED,    USE_AFTER_FREE) \
    X(EXIT_IN_FLIGHT,          USE_AFTER_FREE) /* the access is a bulk copy's, not waited for */ \
    X(NO_SUCH_PEER,            OUT_OF_BOUNDS) \
    /* A bulk copy; `detail` names the operand, and facts.refused has it and its alignment. */ \
    X(BULK_MISALIGNED,         MISALIGNED_ACCESS) \
    /* A tensor copy; `detail` says what is wrong with its map. */ \
    X(BAD_TENSOR_MAP,          INVALID_POINTER) \
    X(TENSOR_MAP_ON_STACK,     INVALID_POINTER) \
    /* One access by a kernel; facts.access. */ \
    X(ACCESS_OUTSIDE,          OUT_OF_BOUNDS) \
    X(ACCESS_AFTER_FREE,       USE_AFTER_FREE) \
    X(ACCESS_MISALIGNED,       MISALIGNED_ACCESS) \
    X(SHARED_LESS_ALIGNED,     MISALIGNED_ACCESS) /* declared less aligned than the access */ \
    X(WRONG_SPACE,             INVALID_POINTER) /* `detail` is the instruction's state space */ \
    X(BAD_STRING,              INVALID_POINTER) /* for printf's %s */ \
    X(NULL_POINTER,            INVALID_POINTER) \
    X(HOST_POINTER,            INVALID_POINTER) /* mapped in the process, but not by CUDA */ \
    X(WILD_POINTER,            INVALID_POINTER) \
    X(OTHER_DEVICES_MEMORY,    INVALID_POINTER) /* to which the launch's device has no access */ \
    X(WRITE_TO_CONSTANT,       INVALID_POINTER) \
    X(ATOMIC_ON_LOCAL,         INVALID_POINTER) \
    X(OTHER_THREADS_LOCAL,     INVALID_POINTER) /* ROLE_USE is where the pointer left its thread */ \
    X(LOCAL_OF_ENDED_LAUNCH,   INVALID_POINTER) /* likewise */ \
    X(LOCAL_OF_RETURNED_CALL,  INVALID_POINTER) \
    X(BAD_FUNCTION_POINTER,    INVALID_POINTER) \
    X(STACK_OVERFLOW,          OUT_OF_BOUNDS) /* facts.stack */ \
    /* A subscript in a Numba kernel; `detail` is its array's name; facts.subscript. */ \
    X(INDEX_OUTSIDE,           OUT_OF_BOUNDS) \
    X(INDEX_WRAPS,             OUT_OF_BOUNDS) /* a warning */ \
    /* The access, its bounds check (ROLE_CONDITION) and any copy to the host; facts.short_grid. */ \
    X(GRID_FALLS_SHORT,        SHORT_GRID) \
    /* One use of a texture or surface; facts.object. */ \
    X(NO_SUCH_OBJECT,          INVALID_POINTER) /* `detail` is why its creation failed */ \
    X(OBJECT_DESTROYED,        USE_AFTER_FREE) \
    X(OTHER_DEVICES_OBJECT,    INVALID_POINTER) \
    X(SURFACE_OUTSIDE,         OUT_OF_BOUNDS) \
    X(FETCH_AFTER_WRITE,       GLOBAL_RACE) /* the fetch, then a store to that memory; no facts */ \
    /* One access by host code; facts.access. */ \
    X(DEVICE_POINTER_ON_HOST,  INVALID_POINTER) \
    X(HOST_ACCESS_OUTSIDE,     OUT_OF_BOUNDS) \
    X(HOST_ACCESS_AFTER_FREE,  USE_AFTER_FREE) \
    /* Bytes past an allocation were found changed, in a ROLE_CALL if any; no facts. */ \
    X(REDZONE_WRITTEN,         OUT_OF_BOUNDS) \
    /* A copy, fill or free; facts.range. */ \
    X(COPY_OUTSIDE,            OUT_OF_BOUNDS) \
    X(COPY_AFTER_FREE,         USE_AFTER_FREE) \
    X(DOUBLE_FREE,             USE_AFTER_FREE) \
    X(COPY_OVERLAPS,           API_ERROR) \
    X(OUTSIDE_STREAM_LIFE,     USE_AFTER_FREE) /* not ordered after its allocation or before its free */ \
    /* A launch and one of its tensors, whose address is facts.access.address. */ \
    X(WRITE_BEYOND_VIEW,       OUT_OF_BOUNDS) \
    X(READ_BEYOND_VIEW,        OUT_OF_BOUNDS) /* a warning */ \
    X(STRIDES_IGNORED,         TYPE_MISMATCH) \
    /* Work on a tensor, its free, and then work on a tensor that may replace it (ROLE_USE). */ \
    X(FREED_IN_USE,            USE_AFTER_FREE) \
    /* An operand of a library's call; facts.range, and `detail` is the library. */ \
    X(OPERAND_OUTSIDE,         OUT_OF_BOUNDS) \
    X(OPERAND_NULL,            INVALID_POINTER) \
    X(OPERAND_NOT_ON_DEVICE,   INVALID_POINTER) \
    X(OPERAND_ON_OTHER_DEVICE, INVALID_POINTER) \
    X(OPERAND_NOT_ON_HOST,     INVALID_POINTER) /* a scalar, against the handle's pointer mode */ \
    X(OPERAND_UNWRITTEN,       UNINITIALIZED_READ) \
    X(OPERAND_MISALIGNED,      MISALIGNED_ACCESS) \
    X(OPERANDS_OVERLAP,        API_ERROR) \
    X(SCALAR_OF_OTHER_SIZE,    TYPE_MISMATCH) \
    /* The load (ROLE_READ), then where the value mattered (ROLE_USE); facts.unwritten. */ \
    X(UNWRITTEN_MEMORY,        UNINITIALIZED_READ) \
    X(UNSET_VARIABLE,          UNINITIALIZED_READ) \
    X(ABSENT_LANE,             UNINITIALIZED_READ) /* a shuffle read a lane that did not take part */ \
    /* The copy (ROLE_WRITE) to the variable of facts.object.device, and a launch on another. */ \
    X(CONSTANT_SET_ELSEWHERE,  UNINITIALIZED_READ) /* a warning */ \
    /* The copy, and any store that never ran (ROLE_IDLE_STORE); facts.gaps. */ \
    X(NOTHING_WRITTEN,         UNINITIALIZED_COPY) \
    X(PARTLY_WRITTEN,          UNINITIALIZED_COPY) /* a warning */ \
    /* The operation (ROLE_COMPUTE), its result's way, and its arrival (ROLE_USE); facts.floats. */ \
    X(NOT_FINITE,              NAN_RESULT) \
    /* The operation (ROLE_COMPUTE), then where it was taken so (ROLE_USE); facts.integers. */ \
    X(WRAPPED_NUMBER,          INTEGER_OVERFLOW) \
    X(WRAPPED_OFFSET,          INTEGER_OVERFLOW) \
    /* One of the atomics; facts.sum. */ \
    X(SUM_IN_ANY_ORDER,        ORDER_DEPENDENT) \
    /* The call (ROLE_CALL); facts.format. */ \
    X(PRINTF_MISMATCH,         TYPE_MISMATCH) \
    /* The launch or copy, and the declaration (ROLE_PARAMETER); facts.types. */ \
    X(ARGUMENT_COUNT,          TYPE_MISMATCH) \
    X(ARRAY_TYPE,              TYPE_MISMATCH) \
    X(SCALAR_TYPE,             TYPE_MISMATCH) \
    X(NOT_CONTIGUOUS,          TYPE_MISMATCH) \
    X(FETCHED_TYPE,            TYPE_MISMATCH) \
    X(FORTRAN_ORDER,           TYPE_MISMATCH) /* a warning */ \
    X(ARGUMENT_OFFSET,         TYPE_MISMATCH) \
    X(NARROW_LONG,             PORTABILITY) \
    /* The refused call (ROLE_CALL or ROLE_LAUNCH); facts.refused. */ \
    X(TOO_MANY_THREADS,        API_ERROR) \
    X(DIMENSION_TOO_LARGE,     API_ERROR) \
    X(EMPTY_LAUNCH,            API_ERROR) \
    X(SHARED_NEEDS_OPT_IN,     API_ERROR) \
    X(SHARED_TOO_LARGE,        API_ERROR) \
    X(STATIC_SHARED_TOO_LARGE, API_ERROR) \
    X(CONSTANTS_TOO_LARGE,     API_ERROR) \
    X(COPY_OF_HEAP,            API_ERROR) \
    X(COPY_TO_READ_ONLY,       API_ERROR) \
    X(COOPERATIVE_TOO_LARGE,   API_ERROR) \
    X(WRONG_DIRECTION,         API_ERROR) \
    X(PITCH_BELOW_WIDTH,       API_ERROR) \
    X(NOT_DEVICE_MEMORY,       API_ERROR) \
    X(BAD_FREE,                API_ERROR) \
    /* In these five, `given` is the device that it belongs to, and `limit` the one that is needed. */ \
    X(OTHER_DEVICES_STREAM,    API_ERROR) \
    X(OTHER_DEVICES_KERNEL,    API_ERROR) \
    X(OTHER_DEVICES_EVENT,     API_ERROR) \
    X(OTHER_DEVICES_HANDLE,    API_ERROR) /* of the library that `detail` names */ \
    X(TIME_ACROSS_DEVICES,     API_ERROR) \
    X(CALL_REFUSED,            API_ERROR) /* any other; `detail` says what was wrong */ \
    X(ROUTINE_REFUSED,         API_ERROR) /* likewise, by a library */ \
    X(CAPTURE_SPOILED,         API_ERROR) /* `detail` says which rule the call broke */ \
    /* The place (ROLE_ABORT); `detail` is the assertion's text. */ \
    X(ASSERTION_FAILED,        KERNEL_ABORT) \
    X(TRAP,                    KERNEL_ABORT) \
    X(GRID_SYNC_NOT_COOPERATIVE, KERNEL_ABORT) \
    /* The kernel (ROLE_KERNEL) and its stores. */ \
    X(INDEX_NEVER_USED,        REDUNDANT_THREADS) \
    X(NEVER_FREED,             LEAK) \
    /* The run cannot be checked; `detail` names the cause; facts.way_out. */ \
    X(UNSUPPORTED,             NOTICE) \
    /* An allocation (ROLE_CALL) did not fit; facts.refused, and the device's size as memory.size. */ \
    X(OVER_CAPACITY,           NOTICE) \
    /* A call (ROLE_CALL) asked for the number of devices, and there is one; no facts. */ \
    X(DEVICES_COUNTED,         NOTICE) \
    /* One kernel ran unchecked; likewise. */ \
    X(LEFT_UNCHECKED,          NOTICE) \
    /* Where a long launch has got to: ROLE_WAIT places, facts.wait. */ \
    X(STILL_RUNNING,           NOTICE)
// clang-format on

#define X(name, ...) KIND_##name,
typedef enum { FINDING_KINDS(X) KIND_COUNT } Kind;
#undef X

#define X(name, ...) CAUSE_##name,
typedef enum { FINDING_CAUSES(X) CAUSE_COUNT } Cause;
#undef X

const char *kind_name(Kind kind);
Kind kind_named(const char *name);   // KIND_COUNT if there is none
Cause cause_named(const char *name); // as in the table; CAUSE_COUNT if there is none
Kind cause_kind(Cause cause);
Severity cause_severity(Cause cause);

// Whether the cause is a data race within a launch, which a replay can judge.
static inline bool cause_is_provable(Cause cause)
{
    return cause <= CAUSE_SHUFFLED_LOAD;
}
