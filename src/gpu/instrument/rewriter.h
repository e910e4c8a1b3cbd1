// The state of a kernel's rewriting, which the rewrite*.c files share.
#pragma once

#include "gpu/instrument/library.h"
#include "gpu/instrument/print.h"
#include "gpu/instrument/probe.h"
#include "gpu/instrument/rewrite.h"

typedef struct {
    Rewritten *kernel;
    Printer printer;
    uint32_t *site_of; // each step
    struct CallPlan *calls;
    uint32_t subscripts; // so far, of those whose indices vary
    bool inlines;
    bool is_late; // within rewrite_late_check()
} Rewriter;

#define EMIT(rewriter, ...) fprintf((rewriter)->printer.text, __VA_ARGS__)
// Emits an instruction whose last operand is one of the IR's.
#define EMIT_ENDING_IN(rewriter, operand, ...)                                  \
    (EMIT(rewriter, __VA_ARGS__), print_operand(&(rewriter)->printer, operand), \
     EMIT(rewriter, ";\n"))

#define CALL(rewriter, result, function, ...) \
    library_call((rewriter)->printer.text, (rewriter)->inlines, result, function, __VA_ARGS__)
#define ARGUMENTS "warpcheck_arguments"
#define LOAD_ARGUMENT(rewriter, to, offset) \
    EMIT(rewriter, "ld.param.b64 %s, [" ARGUMENTS "+%zu];\n", to, offset)
#define THREAD "64 %%context 64 %%self"

static inline uint32_t position_of(const Rewriter *rewriter, const Step *step)
{
    return (uint32_t)(step - rewriter->kernel->analysis.steps);
}

// Gives the variable that an access surely derives from a place among the roots.
void rewrite_add_root(Rewritten *kernel, const Step *step);
// Emits the check, and then the access itself.
void rewrite_access(Rewriter *rewriter, const Step *step);
// Emits, before a branch, the race check of the load that was deferred to it.
void rewrite_late_check(Rewriter *rewriter, const Step *branch);
// Sets %address.
void rewrite_address(Rewriter *rewriter, const Instruction *instruction);
// Sets %array, %offset, %size and %first for the shared address in %low. Unless `is_sure`, they
// change only if this array begins nearer below the address than the arrays tried before.
void rewrite_array_choice(Rewriter *rewriter, int index, bool is_sure);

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
