// --coverage: an operation before the code of each source line notes that the line has run. Without
// the option there are none, and no other operation knows of them.
#include "cpu/exec/block.h"
#include "cpu/lower/lower.h"
#include "finding/channel.h"
#include "finding/coverage.h"

// Its data is an stb_ds array of flags: of its line, and of the calls that were inlined around it.
static const Op *run_cover(Warp *warp, const Op *op)
{
    atomic_bool *const *flags = op->data;
    if (warp->block->run->replay)
        return op + 1;
    // Worker threads share a flag's cache line, so it is written only once.
    for (ptrdiff_t i = 0; i < arrlen(flags); i++)
        if (!atomic_load_explicit(flags[i], memory_order_relaxed))
            atomic_store_explicit(flags[i], true, memory_order_relaxed);
    return op + 1;
}

static atomic_bool **flags_of(const Site *site)
{
    atomic_bool **flags = NULL;
    for (; site; site = site->caller) {
        bool is_listed = site->file && site->line && !source_is_library(site->file);
        atomic_bool *flag = is_listed ? coverage_flag(site->file, site->line) : NULL;
        if (flag)
            arrput(flags, flag);
    }
    return flags;
}

static bool is_same_line(const Site *a, const Site *b)
{
    for (; a && b && a != b; a = a->caller, b = b->caller)
        if (a->file != b->file || a->line != b->line)
            return false;
    return a == b;
}

static bool is_control(InstructionEffect effect)
{
    return effect == EFFECT_BRANCH || effect == EFFECT_CALL || effect == EFFECT_STOP;
}

// The IR drops jumps, returns and calls that it does not need, and their lines would then seem not
// to have run. So those are listed only where a kernel's IR keeps them.
void coverage_list_program(const PtxProgram *program)
{
    static HASH_MAP(const PtxProgram *, bool) listed;
    if (!channel_tally()->settings.has_coverage || hmgeti(listed, program) >= 0)
        return;
    hmput(listed, program, true);
    FOR_EACH (module, program->modules) {
        FOR_EACH (function, (*module)->functions) {
            const Site *last = NULL;
            FOR_EACH (instruction, (*function)->instructions) {
                if (is_control(instruction->opcode->effect) ||
                    is_same_line(instruction->site, last))
                    continue;
                last = instruction->site;
                atomic_bool **flags = flags_of(last);
                arrfree(flags);
            }
        }
    }
}

void lower_coverage(Lowering *lowering)
{
    const Instruction *instruction = lowering->instruction, *previous = instruction - 1;
    PtxOperation operation = instruction->opcode->operation;
    if (!channel_tally()->settings.has_coverage || operation == PTX_enter ||
        operation == PTX_leave || operation == PTX_ret)
        return;
    bool is_noted = instruction > lowering->ir->code && !instruction->is_target &&
                    !previous->guard && !is_control(previous->effect) &&
                    previous->opcode->operation != PTX_enter &&
                    is_same_line(instruction->site, previous->site);
    atomic_bool **flags = is_noted ? NULL : flags_of(instruction->site);
    if (flags)
        emit(lowering, OP_EFFECT, run_cover)->data = flags;
}
