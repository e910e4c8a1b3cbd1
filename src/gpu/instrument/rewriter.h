// The state of a kernel's rewriting, which the rewrite*.c files share.
#pragma once

#include "gpu/instrument/library.h"
#include "gpu/instrument/print.h"
#include "gpu/instrument/probe.h"
#include "gpu/instrument/rewrite.h"

// See rewrite.c. Each checks less than the one before.
typedef enum { BODY_FULL, BODY_SAMPLE, BODY_LEAN, BODY_PROVEN } Body;

typedef struct {
    Rewritten *kernel;
    Printer printer;
    uint32_t *site_of; // each step
    struct CallPlan *calls;
    uint32_t subscripts;              // so far, of those whose indices vary
    HASH_MAP(uint64_t, bool) watched; // see rewrite_product.c
    bool inlines;                     // all checks
    bool inlines_bounds;              // those that do little more than test bounds
    Body body;                        // that is being emitted
    bool compares_each_block;         // at some barrier, and so the lean body must count them all
    bool is_late;                     // within rewrite_late_check()
} Rewriter;

#define EMIT(rewriter, ...) fprintf((rewriter)->printer.text, __VA_ARGS__)
// Emits an instruction whose last operand is one of the IR's.
#define EMIT_ENDING_IN(rewriter, operand, ...)                                  \
    (EMIT(rewriter, __VA_ARGS__), print_operand(&(rewriter)->printer, operand), \
     EMIT(rewriter, ";\n"))

#define CALL(rewriter, result, function, ...) \
    library_call(library_of(rewriter), result, function, __VA_ARGS__)
#define CALL_SHORT(rewriter, result, function, ...)                                           \
    library_call((Library){(rewriter)->printer.text, (rewriter)->kernel->analysis.is_clocked, \
                           (rewriter)->inlines_bounds},                                       \
                 result, function, __VA_ARGS__)
#define ARGUMENTS "warpcheck_arguments"
#define LOAD_ARGUMENT(rewriter, to, offset) \
    EMIT(rewriter, "ld.param.b64 %s, [" ARGUMENTS "+%zu];\n", to, offset)
#define THREAD "64 %%context 64 %%self"
#define ACTOR THREAD " 64 %%actor"
#define ARRAY "32 %%array 32 %%offset 32 %%size 32 %%first"

static inline Library library_of(const Rewriter *rewriter)
{
    return (Library){rewriter->printer.text, rewriter->kernel->analysis.is_clocked,
                     rewriter->inlines};
}

static inline uint32_t position_of(const Rewriter *rewriter, const Step *step)
{
    return (uint32_t)(step - rewriter->kernel->analysis.steps);
}

// Gives the variable that an access surely derives from a place among the roots.
void rewrite_add_root(Rewritten *kernel, const Step *step);
// Emits the check, and then the access itself.
void rewrite_access(Rewriter *rewriter, const Step *step);
// Whether the body that is being emitted has no check for this access.
bool rewrite_is_proven(const Rewriter *rewriter, const Step *step);
// Emits, before a branch, the race check of the load that was deferred to it.
void rewrite_late_check(Rewriter *rewriter, const Step *branch);
// The access, as ACCESS_* describes it to the device.
uint32_t rewrite_description(const Rewriter *rewriter, const Step *step, bool has_root);
void rewrite_widened(Rewriter *rewriter, const char *to, const PtxOperand *operand);
// These two set %address.
void rewrite_place(Rewriter *rewriter, const PtxOperand *place);
void rewrite_address(Rewriter *rewriter, const Instruction *instruction);
// Sets %start to that of the allocation which the access derives from, or to 0.
void rewrite_root_start(Rewriter *rewriter, const Step *step);
// Sets %low to the site, plus one, of a source of the step that was uninitialized; or to 0.
void rewrite_poison(Rewriter *rewriter, const Step *step);
// Sets %low to the shared address that %address stands for, which is that of `place`.
void rewrite_shared_address(Rewriter *rewriter, const Step *step, const PtxOperand *place);
// Likewise, and chooses its array. In a clocked kernel it also sets %rank, and %low is then the
// address of the same place in this block.
void rewrite_shared_place(Rewriter *rewriter, const Step *step, const PtxOperand *place);
// Sets %array, %offset, %size and %first for the shared address in %low. Unless `is_sure`, they
// change only if this array begins nearer below the address than the arrays tried before.
void rewrite_array_choice(Rewriter *rewriter, int index, bool is_sure);

// --- rewrite_clocks.c

void rewrite_begin_clocks(Rewriter *rewriter);
// Each of these two also emits the instruction itself.
void rewrite_clocked(Rewriter *rewriter, const Step *step);
void rewrite_clocked_barrier(Rewriter *rewriter, const Instruction *barrier);
// Joins the clocks of the lanes that its last operand names.
void rewrite_join(Rewriter *rewriter, const Instruction *collective);
// False unless the step may end a thread that other blocks could miss, and has been emitted.
bool rewrite_exit(Rewriter *rewriter, const Step *step);

// --- rewrite_copy.c

void rewrite_copy(Rewriter *rewriter, const Step *step);
void rewrite_map_edit(Rewriter *rewriter, const Instruction *edit);

// --- rewrite_product.c

void rewrite_product(Rewriter *rewriter, const Step *step);
// Finds and declares what follows the products' results.
void rewrite_plan_results(Rewriter *rewriter);
// Emits, before any step, the check of the results that it uses.
void rewrite_result_uses(Rewriter *rewriter, const Step *step);

// --- rewrite_subscript.c

void rewrite_subscript(Rewriter *rewriter, const Step *step, uint32_t site);

// --- rewrite_call.c

// Lays out the call stack. Returns why that cannot be done, or NULL.
const char *rewrite_plan_calls(Rewriter *rewriter);
void rewrite_free_calls(Rewriter *rewriter);
// Declares the call stack, and jumps over the callees to the kernel's own code.
void rewrite_call_stack(Rewriter *rewriter);
// Emits a call, or the start or end of a callee.
void rewrite_call(Rewriter *rewriter, const Step *step);
