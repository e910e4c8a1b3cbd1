// Calls that are not inlined. Lanes may be at different call depths, so they are grouped by depth.
#include "cpu/memory/local.h"
#include "finding/refusal.h"

static LaneMask lanes_as_deep(const Warp *warp, LaneMask lanes)
{
    uint32_t depth = warp->depth[first_lane(lanes)];
    return lanes & LANES_WHERE(lane, warp->depth[lane] == depth);
}

// The slot for the return address. The saved registers follow it.
static Slot link_slot(const Warp *warp, uint32_t lane)
{
    const Kernel *kernel = warp->block->kernel;
    return kernel_level(kernel, warp->depth[lane]) + kernel->level_frames;
}

static void fail(Warp *warp, const Op *op, uint32_t lane, Cause cause)
{
    Block *block = warp->block;
    uint64_t key = evidence_key(cause, op, NULL);
    bool is_explained = op->inputs && taint_get(warp, op->in[0], lane).bits;
    if (is_explained) {
        taint_report(warp, op, lane, taint_get(warp, op->in[0], lane), USE_ADDRESS);
    } else if (evidence_is_new(block->worker, key, 1)) {
        Finding *finding = finding_new(cause);
        evidence_add_lane(finding, ROLE_CALL, warp, op, lane);
        finding->facts.stack.depth = warp->depth[lane] + 1U;
        finding->facts.stack.bytes = warp->stack_bytes[lane];
        finding->facts.stack.limit = block->run->launch->stack_limit;
        evidence_send(block->run, key, finding);
    }
    run_stop(block->run, LAUNCH_TRAPPED);
    warp_end_lanes(warp, 1U << lane);
}

// The driver sizes the stack for non-recursive calls, so only recursion can exceed the limit.
static void descend(Warp *warp, const Op *op, uint32_t lane, const Callee *callee)
{
    const Kernel *kernel = warp->block->kernel;
    warp->stack_bytes[lane] += callee->stack_bytes;
    if (warp->stack_bytes[lane] > warp->block->run->launch->stack_limit &&
        warp->depth[lane] >= MIN(arrlenu(kernel->callees), kernel->max_depth)) {
        fail(warp, op, lane, CAUSE_STACK_OVERFLOW);
        return;
    }
    if (warp->depth[lane] == kernel->max_depth) {
        Finding *finding = finding_new(CAUSE_UNSUPPORTED);
        evidence_add_lane(finding, ROLE_CALL, warp, op, lane);
        refusal_send(
            finding,
            "the CPU engine cannot follow this recursion beyond %u calls; try a smaller input",
            kernel->max_depth);
        run_stop(warp->block->run, LAUNCH_ABANDONED);
        warp_end_lanes(warp, 1U << lane);
        return;
    }
    warp->depth[lane]++;
    warp->deepest = MAX(warp->deepest, warp->depth[lane]);
    warp->slots[link_slot(warp, lane)].lane[lane] = (Word)(op + 1 - kernel->ops);
}

const Op *run_call(Warp *warp, const Op *op)
{
    const Callee *callee = &warp->block->kernel->callees[op->label];
    FOR_LANES_IN (lane, warp->active)
        descend(warp, op, lane, callee);
    return callee->entry;
}

static const Callee *callee_at(const Kernel *kernel, uint64_t address)
{
    FOR_EACH (callee, kernel->callees)
        if (callee->function->address == address)
            return callee;
    return NULL;
}

const Op *run_call_pointer(Warp *warp, const Op *op)
{
    FOR_LANES_IN (lane, warp->active) {
        uint64_t address =
            join_words(warp->slots[op->in[0]].lane[lane], warp->slots[op->in[1]].lane[lane]);
        const Callee *callee = callee_at(warp->block->kernel, address);
        if (callee)
            descend(warp, op, lane, callee);
        else
            fail(warp, op, lane, CAUSE_BAD_FUNCTION_POINTER);
        if (callee && warp->active >> lane & 1)
            warp_resume_at(warp, 1U << lane, callee->entry);
    }
    return op;
}

static void move_registers(Warp *warp, const Op *op, bool saves)
{
    const Callee *callee = &warp->block->kernel->callees[op->label];
    for (LaneMask left = warp->active, lanes = 0; left; left &= ~lanes) {
        lanes = lanes_as_deep(warp, left);
        Slot saved = link_slot(warp, first_lane(lanes)) + 1;
        for (uint32_t i = 0; i < callee->registers; i++) {
            Slot to = saves ? saved + i : callee->first_register + i;
            Slot from = saves ? callee->first_register + i : saved + i;
            words_blend(&warp->slots[to], &warp->slots[from], lanes);
            if (warp->taint.slots)
                taint_copy(warp, to, from, lanes);
        }
    }
}

const Op *run_enter(Warp *warp, const Op *op)
{
    move_registers(warp, op, true);
    if (--warp->budget <= 0) { // recursion can take as long as any loop
        warp->yielded = true;
        warp->stop = NULL;
    }
    return op + 1;
}

const Op *run_leave(Warp *warp, const Op *op)
{
    move_registers(warp, op, false);
    FOR_LANES_IN (lane, warp->active) {
        Word way_back = warp->slots[link_slot(warp, lane)].lane[lane];
        warp->depth[lane]--;
        warp->stack_bytes[lane] -= warp->block->kernel->callees[op->label].stack_bytes;
        warp_resume_at(warp, 1U << lane, warp->block->kernel->ops + way_back);
    }
    return op;
}
