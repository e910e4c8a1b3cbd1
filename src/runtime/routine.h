// A call of one of CUDA's libraries, as work in a stream: the elements that it reads and writes,
// and what computes its results on the CPU. src/cuda/libraries describes each call in these terms.
#pragma once

#include "runtime/streams/queue.h"

#include <library_types.h>

enum { MOST_OPERANDS = 10, LARGEST_SCALAR = 40 }; // the parameters of rotm are five doubles
#define ALL_DIAGONALS (INT64_MAX / 4)

typedef enum { USE_READS = 1, USE_WRITES = 2, USE_UPDATES = 3 } OperandUse;

// A matrix, stored by columns. A vector is one row, with its increment for `leading`.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): initializers rely on this order
typedef struct {
    const char *name, *leading_name; // as the library's documents have them: "B", "ldb"
    uint64_t address;
    cudaDataType type;
    OperandUse use;
    uint64_t rows, columns, leading;
    int64_t above, below; // the diagonals that are used; -1 leaves out the main one too
    bool is_banded;       // each column is stored from its first such diagonal on
    struct {
        uint64_t count, stride;
    } planes[2]; // further axes, if their counts are not 0

    int64_t stride;   // between the items of a batch, in elements
    bool is_indirect; // `address` is instead that of a pointer for each item
    int factor;       // 1 + the operand that, if it is 0, keeps this one from being read; or 0
    bool is_on_host;  // the call itself reads or writes it, so it is in no stream
    bool is_untyped;  // a scalar that is passed as void *
    bool is_in_place; // an input that the call may overwrite with its result
    _Alignas(16) uint8_t host_value[LARGEST_SCALAR];
} RoutineOperand;

// The first member of a larger record, which is freed with its last reference.
typedef struct Routine {
    uint32_t references;
    int device;          // that it runs on
    const char *library; // "cuBLAS"
    uint64_t batch;
    uint32_t count;
    bool only_copies;                       // its first operand to its second, element by element
    RoutineOperand operands[MOST_OPERANDS]; // a factor stands before what it multiplies
    // For one item of the batch. `data` has each operand's elements, or NULL if it is not used.
    void (*compute)(const struct Routine *routine, void *const *data);
} Routine;

// 0 for a type that is not supported.
uint32_t routine_type_bytes(cudaDataType type);

// The elements of a column that are used, as indices from the operand's start.
ByteRange routine_column(const RoutineOperand *operand, uint64_t column);
// The index past its last element.
uint64_t routine_reach(const RoutineOperand *operand);

// For a call that may work in place: it does so if these two are laid out alike.
static inline void routine_allow_in_place(RoutineOperand *input, const RoutineOperand *result)
{
    input->is_in_place = input->address == result->address && input->leading == result->leading;
}

// Whether a check must read device memory: a factor, or the pointers of a batch.
bool routine_needs_device_values(const Routine *routine);

// On a GPU, `perform` has the real library do the work, and says whether that succeeded.
// A call with a bad operand is reported, and does nothing.
Status routine_submit(Routine *routine, Stream *stream, bool (*perform)(void));
// Whether it writes a result on the host, and so waits for its stream.
bool routine_gives_result(const Routine *routine);

void routine_release(Routine *routine);
