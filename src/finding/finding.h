// The finding record: what a check observed, with no wording and no source text. It holds no
// pointers, so a checked process hands it to the command byte for byte.
#pragma once

#include "finding/kinds.h"
#include "finding/profile.h"
#include "finding/proof.h"
#include "finding/repair.h"
#include "finding/site.h"
#include "finding/strength.h"

enum {
    FINDING_MAX_FRAMES = 36,
    FINDING_MAX_PLACES = 10,
    FINDING_MAX_ARGUMENTS = 32,
    FINDING_MAX_GAPS = 4,
    FINDING_TEXT_BYTES = 48 << 10,
    NO_PARAMETER = -1,
};

// A string within a finding. Zero is the empty string.
typedef uint32_t Text;

typedef struct {
    uint32_t x, y, z;
} Dim3;

// Device code has `function`, and `file` and `line` where it was built with them. Host code has
// `object` and `address`, for the command to look up. A script has `object` and a line.
typedef struct {
    Text file, function, object;
    uint32_t line;
    uint64_t address; // as in the object's ELF file, and inside the calling instruction
} Frame;

// clang-format off
#define FINDING_ROLES(X) \
    X(READ, "read") X(WRITE, "write") X(ATOMIC, "atomic") \
    X(LAUNCH, "launch") X(ALLOCATION, "allocation") X(FREE, "free") X(CALL, "call") \
    X(BARRIER, "barrier") X(FENCE, "fence") X(SIGNAL, "signal") X(POLL, "poll") \
    X(WAIT, "wait") X(USE, "use") X(IDLE_STORE, "idle-store") X(ABORT, "abort") X(KERNEL, "kernel") \
    X(PARAMETER, "parameter") X(CONDITION, "condition") X(CHANGE, "change") \
    X(COMPUTE, "compute") X(UPLOAD, "upload") X(HOST_ALLOCATION, "host-allocation")
// clang-format on

#define X(name, ...) ROLE_##name,
typedef enum { FINDING_ROLES(X) ROLE_COUNT } Role;
#undef X

typedef enum {
    STREAM_LEGACY,
    STREAM_PER_THREAD,
    STREAM_BLOCKING,
    STREAM_NON_BLOCKING,
    STREAM_BRANCH, // of a graph that is being replayed
} StreamKind;

typedef struct {
    Role role;
    uint32_t frame_count;
    Frame frames[FINDING_MAX_FRAMES]; // innermost first; a deeper stack drops middle frames

    // In device code:
    bool has_thread;
    bool is_unnamed;  // `thread` and `block` only tell whether the racers share a block or warp
    bool has_no_line; // the optimizer moved it, so its frames are those of the code before it
    Dim3 thread, block;
    uint32_t threads;  // ROLE_WAIT: how many of the block's threads are here
    uint32_t size;     // of the access, in bytes
    uint32_t stride;   // what its index is multiplied by, in bytes; 0 if unknown
    int32_t parameter; // the kernel parameter that its address derives from, or NO_PARAMETER
    Strength strength;
    Scope scope; // of an atomic
    Agent agent;

    // Host code's call ("cudaMemcpyAsync", or a kernel's mangled name), or a waiting instruction.
    Text operation;
    bool has_stream;
    StreamKind stream_kind;
    uint64_t stream_number;
    bool has_device; // there are several, and the stream or the launch is on this one
    uint8_t device;
} Place;

typedef enum {
    MEMORY_NONE,
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
    MEMORY_ARRAY,    // a CUDA array
    MEMORY_VARIABLE, // __device__ or __managed__
    MEMORY_CONSTANT,
    MEMORY_HEAP, // from malloc in a kernel
    MEMORY_SHARED,
    MEMORY_DYNAMIC_SHARED,
    MEMORY_LOCAL,      // `name` is the function that owns the frame
    MEMORY_PARAMETERS, // the launch's own arguments
    MEMORY_HOST_HEAP,  // from malloc or new in host code
    MEMORY_HOST_VARIABLE,
} MemoryKind;

static inline bool memory_kind_is_pageable(MemoryKind kind)
{
    return kind == MEMORY_HOST_HEAP || kind == MEMORY_HOST_VARIABLE;
}

static inline bool memory_kind_is_host(MemoryKind kind)
{
    return kind == MEMORY_PINNED || kind == MEMORY_REGISTERED;
}

static inline bool memory_kind_is_shared(MemoryKind kind)
{
    return kind == MEMORY_SHARED || kind == MEMORY_DYNAMIC_SHARED;
}

// The memory that a finding is about. Its allocation and its free are among the places.
typedef struct {
    MemoryKind kind;
    uint64_t id; // of an allocation, unique within the process; else 0
    uint64_t address, size;
    uint64_t pitch, width; // of a pitched allocation, in bytes; else 0
    Text name;             // of a variable, mangled
    bool is_one_variable;  // MEMORY_LOCAL: and perhaps padding, as opposed to a whole frame
    Text variable;         // its name, if the build says so; its size is then exact
    int64_t offset;        // of the byte in question; may lie outside
    uint8_t device;
    bool is_from_pool; // of stream-ordered allocations
    bool is_from_graph;
} MemoryFacts;

typedef struct {
    uint32_t size;
    uint64_t value; // its first eight bytes
} Argument;

// The launch that a finding is about. Its host call is among the places.
typedef struct {
    uint64_t number;           // from 1 within the process; 0 if there is no launch
    Frame kernel;              // its mangled name, and where its definition begins
    Dim3 grid, block, cluster; // as in Launch
    uint64_t dynamic_shared;
    uint8_t device;
    bool cooperative;
    bool is_reordered; // the finding comes from a replay, whose threads ran in `order`
    ThreadOrder order;
    uint32_t argument_count;
    Argument arguments[FINDING_MAX_ARGUMENTS];
    Text notes; // on a script's arguments, as JSON; see python/warpcheck_hooks/launches.py
} LaunchFacts;

// How two racing threads seem to have tried to pass data, judged by the kernel's flags and fences.
typedef enum {
    HANDOFF_NONE,
    HANDOFF_NO_FENCE,       // ROLE_SIGNAL and ROLE_POLL, with no fence before the signal
    HANDOFF_NARROW_FENCE,   // as above, with a ROLE_FENCE that covers one block only
    HANDOFF_COPY_IN_FLIGHT, // the earlier access is an asynchronous copy, not yet waited for
    HANDOFF_NO_PROXY_FENCE, // the earlier is ordered, but not for the later one's agent
} Handoff;

// The mbarrier that a thread waits at, or that a copy completes at. Phases count from 0.
typedef struct {
    bool is_known;
    bool has_missed_phase;   // the waiting warp has not seen the phase before the current one end
    uint32_t phase;          // the current one; for a copy, the one that it counts for
    uint32_t phases_seen;    // how many had ended when the thread's warp last passed it
    uint32_t count, pending; // arrivals
    uint32_t bytes_expected, bytes_arrived; // in the current phase, or the one before if they spill
} MbarrierFacts;

typedef enum { USE_BRANCH, USE_ADDRESS, USE_PRINTED, USE_REACHES_HOST } UnwrittenUse;

typedef enum { FILLING_UNKNOWN, FILLING_NONE, FILLING_PART } Filling;

typedef struct {
    uint64_t start, end;
} ByteRange;

// A bit for each barrier in a kernel's code, by its number modulo 8.
typedef uint8_t BarrierSet;

// Where the mismatched type was written down, which decides the repair. mismatches.py has the same.
typedef enum {
    TYPE_IN_VALUE,     // the array's dtype, or the scalar's own type
    TYPE_IN_RECORDS,   // a structured dtype, which stands for a C struct
    TYPE_IN_PREPARE,   // the format given to PyCUDA's prepare()
    TYPE_IN_SIGNATURE, // a Numba kernel's explicit signature
} TypeOrigin;

// A script's hook spells each type and value as Python or C does.
typedef struct {
    Text declared, given;            // "float *", "float64"
    Text variable;                   // the script's name for the argument
    Text element, meant, seen;       // "[0]", and its two values
    Text host_repair, kernel_repair; // the type that each side would need
    TypeOrigin origin;
    // CAUSE_ARGUMENT_COUNT: how many there are. CAUSE_ARGUMENT_OFFSET: where each of the two lies.
    uint32_t arguments, parameters;
} TypeFacts;

enum { SUBSCRIPT_MAX_RANK = 6 };

typedef struct {
    int64_t index, extent, stride; // the stride is in bytes
} SubscriptAxis;

// The array as a subscript saw it, which may be a view. It has no memory if it is a local array.
typedef struct {
    uint32_t rank, axis; // `axis` is the first that is at fault
    uint32_t indexed;    // a bit for each axis that is given an integer
    bool is_derived;     // the kernel made the view, so it may differ between threads
    int64_t start;       // the offset of its first element
    SubscriptAxis axes[SUBSCRIPT_MAX_RANK];
} SubscriptFacts;

// How a store is spread along one axis of a launch, in positions: values of what its index follows.
typedef struct {
    Follows follows;
    int64_t step;             // in bytes, from one position to the next
    uint64_t launched, limit; // in the grid, and that a bounds check lets through; 0 if none does
} GridAxis;

// memory.offset is that of the first element that the grid leaves out.
typedef struct {
    GridAxis axes[AXES];
} ShortGridFacts;

// What gets a run past a refusal. The command words it for the program's toolchain.
typedef enum {
    WAY_OUT_STATED, // `detail` has it, if there is one
    WAY_OUT_GPU,
    WAY_OUT_CPU,
    WAY_OUT_UNCHECKED,    // neither engine checks this
    WAY_OUT_OLDER_TARGET, // likewise, and only code for sm_90 and later has it
    WAY_OUT_PTX,
    WAY_OUT_SHARED_RUNTIME,
    WAY_OUT_COUNT
} WayOut;

typedef union {
    // Between blocks, a ROLE_BARRIER place is a barrier of the kernel, which cannot order them.
    struct {
        Handoff handoff;
        // Both accesses are halves of an update. The CPU engine knows that only of volatile ones.
        bool lost_update;
        UpdateKind update;      // what that does, if it is known
        bool reads_others;      // it follows a read of another element of its array
        bool ignores_block;     // on a GPU: the later address follows threadIdx, and not blockIdx
        bool is_plain_flag;     // one access waits for the other, and they are not both atomic
        bool follows_lock;      // the later access comes after a lock in the code
        BarrierSet steered;     // barriers that the value read decides whether to reach
        BarrierSet between;     // barriers between the two accesses in the code, or in their loop
        uint64_t barriers;      // how many the later access's block had passed
        MbarrierFacts mbarrier; // where one access is by AGENT_BARRIER_COPY
    } race;
    struct {
        uint64_t barriers;           // how many the block had passed
        BarrierSet disagreeing;      // the barriers at which the threads wait
        BarrierSet inner;            // of two that disagree, the more deeply nested
        uint32_t mask, present;      // of a warp: the lanes named, and those that arrived
        uint32_t expected, arrived;  // of a counted barrier, in threads
        uint64_t resident, finished; // blocks
        MbarrierFacts mbarrier;
    } wait;
    struct {
        uint32_t rank; // of the block whose memory it is
        Dim3 block;
    } peer;
    struct {
        uint64_t address;
        bool loaded_pointer; // the pointer came from memory or a struct, not from an argument
    } access;
    struct {
        uint64_t depth, bytes, limit; // nested calls, their least stack use, and the stack's size
    } stack;
    struct {
        uint64_t handle;
        bool is_surface, is_layered;
        uint8_t device;   // that it was created on
        int64_t at[3];    // x is in bytes
        uint32_t size[3]; // in texels
        uint32_t texel_bytes;
    } object;
    struct {
        uint64_t bytes;                // from memory.offset on
        uint64_t pitch, width, height; // of a 2D copy; else 0
        bool kernel_waits;             // for a flag; between streams, both kernels do
        bool is_size_unknown;          // memory.size is only the most that it can be
        // Of a library's operand, whose columns are the rows of such a copy:
        Text operand, leading; // "B", "ldb"
        Text other;            // that it overlaps; none for another item's
        uint32_t element_bytes;
        uint64_t item; // of a batch
        int64_t item_stride;
    } range;
    struct {
        UnwrittenUse use;
        Filling filling; // of the allocation, when the value was first read
    } unwritten;
    // `launch` is the last one that was given the allocation, if any.
    struct {
        uint64_t bytes, unwritten; // fetched from memory.offset on, and how many were never written
        uint64_t gap_count;
        ByteRange gaps[FINDING_MAX_GAPS]; // the first ones, as offsets in the allocation
        uint32_t stores;                  // lines of that kernel that store to it
        uint32_t stride;                  // as in Place
        int32_t parameter;
        bool is_read_in_place; // host code has read the byte at `read_at`, with no copy
        uint64_t read_at;
    } gaps;
    struct {
        Text operation; // "div", or the name of a math function
        Text format;    // of the result: "f32"
        uint32_t operand_count;
        double operands[3], result;
        bool is_printed;
    } floats;
    struct {
        bool multiplies, adds; // operands[0] * operands[1] + operands[2], or only a part of that
        int32_t operands[3];
        int64_t exact;
        bool becomes_float, is_divided; // where it is taken; a quotient is then converted
        bool is_shift; // which an optimized build makes of a product with a power of two
    } integers;
    struct {
        double lowest, highest; // among the orders that were tried
        uint64_t terms;
        uint32_t digits; // that tell two numbers of its format apart
        bool has_more_terms;
    } sum;
    // `detail` is the format.
    struct {
        Text conversion;   // "%d"
        uint32_t argument; // from 1
        uint32_t size;     // of what was passed; 0 if nothing was
        bool is_float;
    } format;
    struct {
        Text error; // "cudaErrorInvalidValue"
        uint64_t given, limit;
        Text expected; // CAUSE_WRONG_DIRECTION: the right one; CAUSE_BAD_FREE: the right call
    } refused;
    SubscriptFacts subscript;
    ShortGridFacts short_grid;
    TypeFacts types; // `detail` is the parameter's name
    WayOut way_out;
} Facts;

typedef struct {
    Cause cause;
    uint32_t process;
    uint32_t counter; // which of the channel's counters holds its count
    bool is_survived; // a refusal that ended only a test or a cell
    uint32_t place_count;
    Place places[FINDING_MAX_PLACES];
    MemoryFacts memory;
    LaunchFacts launch;
    Facts facts;
    Proof proof;
    Profile profile;
    Repair repair;
    Text detail;
    uint32_t text_used;
    char text[FINDING_TEXT_BYTES];
} Finding;

// Free it with free(), or hand it to channel_send().
Finding *finding_new(Cause cause);

// Nothing past this many bytes of it matters.
static inline size_t finding_used_bytes(const Finding *finding)
{
    return offsetof(Finding, text) + finding->text_used;
}

// Adds a string, truncated if the record is full.
Text finding_text(Finding *finding, const char *string);
const char *finding_string(const Finding *finding, Text text);

// Each adds a place and returns it, for the caller to add what else it knows.
Place *finding_add_site(Finding *finding, Role role, const Site *site);
Place *finding_add_host(Finding *finding, Role role, const HostStack *stack, const char *operation);

// For channel_refuse(). Its place is `site` in a kernel, or with NULL the host's current call.
Finding *finding_new_refusal(WayOut way_out, const Site *site);

const char *role_name(Role role);
