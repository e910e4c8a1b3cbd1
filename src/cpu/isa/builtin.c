// The table of built-in functions, and those that are too small for a file of their own.
#include "cpu/isa/builtin.h"

#include "cpu/memory/access.h"
#include "finding/name.h"
#include "finding/refusal.h"

#include <stdio.h>

enum { LONGEST_STRING = 1 << 16 };

static void report_bad_string(Warp *warp, const Op *op, uint32_t lane, uint64_t start,
                              uint64_t length)
{
    uint64_t key = evidence_key(CAUSE_BAD_STRING, op, NULL);
    if (!evidence_is_new(warp->block->worker, key, 1))
        return;
    Finding *finding = finding_new(CAUSE_BAD_STRING);
    evidence_add_lane(finding, ROLE_CALL, warp, op, lane)->size = (uint32_t)length;
    finding->facts.access.address = start;
    if (allocation_at(start))
        allocation_describe(allocation_at(start),
                            (int64_t)access_offset(allocation_at(start), start), finding);
    evidence_send(warp->block->run, key, finding);
}

char *builtin_string(Warp *warp, const Op *op, uint32_t lane, uint64_t address, size_t longest)
{
    char *text = NULL;
    Poison poison = {0};
    for (uint8_t byte = 0; address && arrlenu(text) < MIN(longest, LONGEST_STRING);) {
        bool is_readable = access_peek(warp, op, lane, address + arrlenu(text), &byte, &poison);
        if (!is_readable && !poison.bits)
            report_bad_string(warp, op, lane, address, arrlenu(text));
        if (!is_readable || !byte)
            break;
        arrput(text, (char)byte);
    }
    arrput(text, '\0');
    if (poison.bits)
        taint_report(warp, op, lane, poison, USE_PRINTED);
    return text;
}

// --- Ending a launch early

const Op *run_refusal(Warp *warp, const Op *op)
{
    Finding *finding = finding_new(CAUSE_UNSUPPORTED);
    evidence_add_lane(finding, ROLE_CALL, warp, op, first_lane(warp->active));
    launch_describe(warp->block->run->launch, finding);
    finding->facts.way_out = op->mode;
    refusal_send(finding, "the CPU engine does not support %s", (const char *)op->data);
    run_stop(warp->block->run, LAUNCH_ABANDONED);
    return run_exit(warp, op);
}

static const Op *abort_launch(Warp *warp, const Op *op, Cause cause, const char *detail)
{
    Block *block = warp->block;
    uint64_t key = evidence_key(cause, op, NULL);
    if (!exempt(EXEMPT_MISLED, warp->is_misled) &&
        evidence_is_new(block->worker, key, (uint64_t)__builtin_popcount(warp->active))) {
        Finding *finding = finding_new(cause);
        evidence_add_lane(finding, ROLE_ABORT, warp, op, first_lane(warp->active));
        finding->detail = finding_text(finding, detail);
        evidence_send(block->run, key, finding);
    }
    run_stop(block->run, cause == CAUSE_ASSERTION_FAILED ? LAUNCH_ASSERTED : LAUNCH_TRAPPED);
    return run_exit(warp, op);
}

static bool wants_workspace(const Kernel *kernel)
{
    FOR_EACH (input, kernel->inputs)
        if (input->kind == INPUT_SPECIAL && input->value == SPECIAL_WORKSPACE_LOW)
            return true;
    return false;
}

const Op *run_trap(Warp *warp, const Op *op)
{
    const CpuRun *run = warp->block->run;
    bool lacks_workspace = wants_workspace(run->kernel) && !run->launch->grid_workspace;
    return abort_launch(warp, op, lacks_workspace ? CAUSE_GRID_SYNC_NOT_COOPERATIVE : CAUSE_TRAP,
                        NULL);
}

// Prints the same message as CUDA.
static void print_assertion(Warp *warp, const Op *op, uint32_t lane, const char *condition)
{
    enum { FILE_NAME = 2, LINE = 4, FUNCTION = 5 };
    const Launch *launch = warp->block->run->launch;
    Dim3 block = launch_block_index(launch, warp->block->id),
         thread = dim3_index(launch->block, warp_thread(warp, lane));
    char *file = builtin_string(warp, op, lane, mailbox_wide(warp, FILE_NAME, lane), SIZE_MAX);
    char *function = builtin_string(warp, op, lane, mailbox_wide(warp, FUNCTION, lane), SIZE_MAX);
    fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
            file, warp->slots[mailbox(LINE)].lane[lane], function, block.x, block.y, block.z,
            thread.x, thread.y, thread.z, condition);
    arrfree(file);
    arrfree(function);
}

const Op *run_assertion(Warp *warp, const Op *op)
{
    uint32_t lane = first_lane(warp->active);
    char *condition = builtin_string(warp, op, lane, mailbox_wide(warp, 0, lane), SIZE_MAX);
    print_assertion(warp, op, lane, condition);
    op = abort_launch(warp, op, CAUSE_ASSERTION_FAILED, condition);
    arrfree(condition);
    return op;
}

// --- Time

const Op *run_sleep(UNUSED Warp *warp, const Op *op)
{
    return op + 1;
}

void builtin_bind(Op *op, const PtxFunction *function, uint32_t argument_words)
{
    static const struct {
        uint32_t argument_words;
        OpKind kind;
        Handler *run;
    } builtins[] = {
        [EXTERNAL_PRINTF] = {4, OP_EFFECT, run_printf},
        [EXTERNAL_MALLOC] = {2, OP_EFFECT, run_malloc},
        [EXTERNAL_ALIGNED_MALLOC] = {4, OP_EFFECT, run_malloc},
        [EXTERNAL_FREE] = {2, OP_EFFECT, run_free},
        [EXTERNAL_ASSERTION] = {9, OP_STOP, run_assertion},
    };
    External external = external_named(function);
    if (external && argument_words == builtins[external].argument_words) {
        op->run = builtins[external].run;
        op->kind = builtins[external].kind;
        return;
    }
    const char *name = function->name;
    bool launches = strstr(name, "cudaLaunchDevice") || strstr(name, "cudaGetParameterBuffer") ||
                    strstr(name, "cudaCDP");
    op->run = run_refusal;
    op->mode = launches ? WAY_OUT_UNCHECKED : WAY_OUT_PTX;
    op->kind = OP_STOP;
    op->data = launches ? "launching kernels from a kernel (dynamic parallelism)"
                        : must_format("the device function `%s`, which comes without PTX",
                                      name_plain(name));
}
