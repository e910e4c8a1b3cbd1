// What each instruction of a flat kernel means to the checks, found without running it.
#pragma once

#include "finding/finding.h"
#include "gpu/instrument/flatten.h"
#include "model/touch.h"

enum { PARAMETER_ROOTS = 64 };

// What an address derives from.
typedef struct {
    uint64_t parameters; // a bit for each 8-byte word of the arguments
    const PtxVariable *variable;
    int64_t offset;   // from the variable; the least, if it is indexed
    bool is_unknown;  // it may come from memory, or from several variables
    bool is_indexed;  // more than a constant has been added
    bool is_foreign;  // it is the driver's own
    bool is_distance; // one argument has been taken from another
} Provenance;

typedef enum {
    STEP_OTHER,
    STEP_ACCESS,
    STEP_BARRIER,
    STEP_COUNTED_BARRIER,
    STEP_WARP_SYNC,
    STEP_BRANCH, // that an unwritten value may decide
    STEP_ABORT,
} StepKind;

typedef struct Step {
    StepKind kind;
    const PtxInstruction *instruction;
    bool releases, is_for_device; // it lets earlier accesses be handed over
    bool is_for_all;              // those of the whole block, as a library's may without a barrier
    bool acquires;                // it reads a flag
    bool is_compared;             // a barrier that the threads of a block might not all reach
    uint32_t
        poison_source; // the load, plus one, from which its value or condition is computed; else 0

    // Of an access:
    PtxSpace space;
    Provenance provenance;
    uint32_t size;
    Strength strength;
    bool reads, writes, is_judged;
    bool decides; // a branch
    bool updates; // the second half of a volatile update, or an atomic that uses the old value
    bool may_poison;
    bool is_shuffled; // its value goes into a shuffle or a vote
    TouchKind touch;
    Timing timing;
    // A load whose value only one side of a branch uses is judged there. The two name each other.
    struct Step *judged_at, *judges;
    bool is_used_if_taken;
    bool meets_narrower; // it spans words, and the kernel may touch those singly
    uint32_t batch; // so many steps from here on need only bounds, which can be checked at once
} Step;

typedef struct {
    Step *steps;                // one for each instruction
    const PtxVariable **shared; // stb_ds array; the dynamic ones are one, and the last
    Provenance written;         // of all its writes to global memory
    bool writes_variables;
    bool has_unseen_writes, has_barriers, has_releases, has_strong_accesses, polls, allocates;
    bool trusts_blocks; // as in GpuContext
    bool judges_shared; // some access to shared memory could race
    uint32_t tolerates; // as in GpuContext
    const char *obstacle;
} Analysis;

Analysis analyze(const FlatKernel *kernel, bool trusts_blocks);

// The position in `shared` of the array that an access surely lies in, or -1.
int analysis_shared_array(const Analysis *analysis, const Step *step);
// The word of the arguments that it surely derives from, or -1.
int analysis_root(const Step *step);

// --- data_flow.c follows values, with no regard to order

// For each register. Each is to free().
Provenance *flow_provenances(const PtxFunction *function);
Provenance flow_provenance_of(const Provenance *provenances, const PtxOperand *operand);

typedef enum {
    FLOW_IS_USED = 1,
    FLOW_DECIDES = 2,  // a branch
    FLOW_IS_GUESS = 4, // for a compare-and-swap
    FLOW_IS_SHUFFLED = 16,
    FLOW_VARIES = 8, // between the threads of a block
} FlowMark;
uint8_t *flow_marks(const PtxFunction *function);
// The marks of the registers in an operand.
uint8_t flow_marks_of(const uint8_t *marks, const PtxOperand *operand);
bool flow_has_result(const PtxInstruction *instruction);
