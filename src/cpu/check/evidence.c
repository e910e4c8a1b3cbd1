// Keys, counts and places for the engine's findings.
#include "cpu/check/evidence.h"

#include "cpu/async/operation.h"
#include "cpu/replay/replay.h"
#include "finding/channel.h"

Region region_of_allocation(Allocation *allocation)
{
    return (Region){allocation->kind, allocation->size, allocation->name, .allocation = allocation};
}

Region region_of_frame(const LocalFrame *frame)
{
    return (Region){MEMORY_LOCAL, frame->size - frame->lead, frame->function, .frame = frame};
}

void region_describe(const Region *region, int64_t offset, Finding *finding)
{
    if (region->allocation)
        allocation_describe(region->allocation, offset, finding);
    else
        finding->memory = (MemoryFacts){.kind = region->kind,
                                        .size = region->size,
                                        .name = finding_text(finding, region->name),
                                        .offset = offset};
    if (region->frame) {
        finding->memory.is_one_variable = region->frame->is_one_variable;
        finding->memory.variable = finding_text(finding, region->frame->variable);
    }
}

uint64_t evidence_key(Cause cause, const Op *op, const Region *region)
{
    uint64_t key = hash_mix(site_key(op->site), join_words(cause, op->kind));
    if (!region)
        return key;
    const Allocation *allocation = region->allocation;
    if (allocation)
        key = hash_mix(key, (uintptr_t)allocation->made_by.stack + (uintptr_t)allocation->made_at);
    return hash_mix(key, (uintptr_t)(region->frame ? region->frame->variable : NULL) +
                             (uintptr_t)region->name);
}

static void flush_count(Memo *memo)
{
    if (memo->value)
        channel_is_new(memo->key, memo->value);
    memo->value = 0;
}

bool evidence_is_new(Worker *worker, uint64_t key, uint64_t occurrences)
{
    if (!worker->run->launch->is_unchecked)
        return evidence_count(worker, key, occurrences);
    trial_takes(worker->run, (Fault){FAULT_OTHER, {key, key}, .count = 1});
    return false;
}

bool evidence_count(Worker *worker, uint64_t key, uint64_t occurrences)
{
    Memo *memo = &worker->counts[key % WORKER_MEMOS];
    if (memo->key == key) {
        memo->value += occurrences;
        return false;
    }
    flush_count(memo);
    memo->key = key;
    bool is_new = channel_is_new(key, occurrences);
    if (is_new)
        worker->run->has_findings = true;
    return is_new;
}

void evidence_flush(Worker *worker)
{
    for (Memo *memo = worker->counts; memo < worker->counts + WORKER_MEMOS; memo++)
        flush_count(memo);
}

Role evidence_role(const Op *op)
{
    return op->kind == OP_STORE ? ROLE_WRITE : op->kind == OP_ATOMIC ? ROLE_ATOMIC : ROLE_READ;
}

Place *evidence_add_thread(Finding *finding, Role role, const CpuRun *run, const Op *op,
                           uint32_t block, uint32_t thread)
{
    Place *place = finding_add_site(finding, role, op->site);
    place->has_thread = true;
    place->thread = dim3_index(run->launch->block, thread);
    place->block = launch_block_index(run->launch, block);
    if (op_accesses_memory(op)) {
        place->size = op->access.size;
        place->stride = op->access.stride;
        place->strength = op->access.strength;
        place->scope = op->access.scope;
        if (sole_argument(op->access.roots) >= 0)
            place->parameter =
                ptx_parameter_at(run->kernel->function, 8ULL * sole_argument(op->access.roots));
    }
    return place;
}

Place *evidence_add_lane(Finding *finding, Role role, const Warp *warp, const Op *op, uint32_t lane)
{
    const Block *block = warp->block;
    const AsyncOperation *operation = op->is_driven && op->access.is_async ? warp->operation : NULL;
    Place *place = evidence_add_thread(finding, role, block->run, op, block->id,
                                       warp_thread(warp, operation ? operation->lane : lane));
    if (operation)
        place->agent = timeline_issuer(&block->run->timeline, async_stamp(operation, op)).agent;
    return place;
}

Place *evidence_add_stamp(Finding *finding, const CpuRun *run, Stamp access)
{
    const Op *op = run->kernel->accesses[stamp_instruction(access)];
    Issuer issuer = timeline_issuer(&run->timeline, access);
    Place *place =
        evidence_add_thread(finding, evidence_role(op), run, op, issuer.block, issuer.thread);
    place->agent = issuer.agent;
    return place;
}

void evidence_describe_launch(const CpuRun *run, Finding *finding)
{
    launch_describe(run->launch, finding);
    finding->launch.is_reordered = run->replay && run->replay->plan.purpose == REPLAY_REORDERS;
    finding->launch.order = run->replay ? run->replay->plan.order : ORDER_FORWARDS;
}

void evidence_send(const CpuRun *run, uint64_t key, Finding *finding)
{
    evidence_describe_launch(run, finding);
    channel_send(key, finding);
}
