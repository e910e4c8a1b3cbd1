// A rewriting under way, as rewrite.c and rewrite_access.c share it.
#pragma once

#include "gpu/instrument/library.h"
#include "gpu/instrument/print.h"
#include "gpu/instrument/probe.h"
#include "gpu/instrument/rewrite.h"

typedef struct {
    Rewritten *kernel;
    Printer printer;
    uint32_t *site_of; // each step
    bool inlines;
    bool is_late; // within rewrite_late_check()
} Rewriter;

#define EMIT(rewriter, ...) fprintf((rewriter)->printer.text, __VA_ARGS__)

#define CALL(rewriter, result, function, ...) \
    library_call((rewriter)->printer.text, (rewriter)->inlines, result, function, __VA_ARGS__)
#define ARGUMENTS "warpcheck_arguments"
#define THREAD "64 %%context 64 %%self"

static inline uint32_t position_of(const Rewriter *rewriter, const Step *step)
{
    return (uint32_t)(step - rewriter->kernel->analysis.steps);
}

// Gives the variable that an access surely derives from a place among the roots.
void rewrite_add_root(Rewritten *kernel, const Step *step);
// Emits the check, and then the access itself.
void rewrite_access(Rewriter *rewriter, const Step *step);
// Emits, before a branch, the race check of the load that it judges.
void rewrite_late_check(Rewriter *rewriter, const Step *branch);
// Sets %address.
void rewrite_address(Rewriter *rewriter, const PtxInstruction *instruction);
// Sets %array, %offset, %size and %first for the shared address in %low. Unless it `is_sure`, only
// if this array begins nearer below it than those before.
void rewrite_array_choice(Rewriter *rewriter, int index, bool is_sure);
