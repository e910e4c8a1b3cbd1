// Besides the two accesses, a race's finding shows the synchronization that seems meant to order
// them. That is guessed from the order of the kernel's operations.
#include "cpu/check/conflict.h"

#include "cpu/async/mbarrier.h"
#include "cpu/async/warpgroup.h"
#include "cpu/memory/async_copy.h"
#include "cpu/replay/audit.h"
#include "cpu/replay/prove.h"
#include "finding/exemption.h"

typedef struct {
    const Kernel *kernel;
    const Op *earlier, *later;
    bool is_between_blocks, is_from_earlier_block;
} Pair;

static const Op *end_of(const Kernel *kernel)
{
    return kernel->ops + arrlen(kernel->ops);
}

// The last flag that the later thread may have read on its way.
static const Op *find_poll(const Pair *pair)
{
    for (const Op *op = pair->later; op-- > pair->kernel->ops;)
        if (op_accesses_memory(op) && op->access.observes && !op->access.is_mbarrier)
            return op;
    return NULL;
}

static bool takes_lock(const Op *op)
{
    return op->access.waits && !op->access.retries && !op->access.only_reads;
}

// The earlier thread's first possible write to that flag after its access. NULL if that write takes
// a lock, since the access is then outside the lock. A compiler may have peeled the first attempt
// out of the loop.
static const Op *find_signal(const Pair *pair, const Op *poll)
{
    for (const Op *op = pair->earlier + 1; op < end_of(pair->kernel); op++)
        if ((op->kind == OP_STORE || op->kind == OP_ATOMIC) &&
            op->access.strength != STRENGTH_PLAIN && op->access.roots & poll->access.roots)
            return takes_lock(op->site == poll->site ? poll : op) ? NULL : op;
    return NULL;
}

static bool is_narrow(const Op *op)
{
    return op->access.scope < SCOPE_DEVICE;
}

// The release of widest scope between the earlier access and its flag write.
static const Op *find_release(const Pair *pair, const Op *signal)
{
    const Op *found = NULL;
    for (const Op *op = pair->earlier + 1; op <= signal; op++)
        if ((op->kind == OP_FENCE || op == signal) && op->access.releases &&
            (!found || is_narrow(found)))
            found = op;
    return found;
}

static void describe_handoff(const Pair *pair, Finding *finding)
{
    const Op *poll = find_poll(pair), *signal = poll ? find_signal(pair, poll) : NULL;
    if (finding->cause == CAUSE_READER_LACKS_FENCE && poll)
        finding_add_site(finding, ROLE_POLL, poll->site);
    if (!signal || cause_severity(finding->cause) != SEVERITY_ERROR ||
        pair->earlier->access.strength > STRENGTH_VOLATILE ||
        pair->later->access.strength > STRENGTH_VOLATILE)
        return;
    const Op *release = find_release(pair, signal);
    if (release && !(is_narrow(release) && pair->is_between_blocks))
        return;
    finding->facts.race.handoff = release ? HANDOFF_NARROW_FENCE : HANDOFF_NO_FENCE;
    finding_add_site(finding, ROLE_SIGNAL, signal->site);
    finding_add_site(finding, ROLE_POLL, poll->site);
    if (release)
        finding_add_site(finding, ROLE_FENCE, release->site);
}

// The first barrier after either access, or else the last before them.
static void describe_barrier(const Pair *pair, Finding *finding)
{
    const Op *found = NULL, *first = MIN(pair->earlier, pair->later);
    for (const Op *op = pair->kernel->ops; op < end_of(pair->kernel) && !(found && found > first);
         op++)
        found = op->kind == OP_BARRIER ? op : found;
    if (found)
        finding_add_site(finding, ROLE_BARRIER, found->site);
}

// The barriers that a thread can pass on its way from either access to the other.
static BarrierSet barriers_between(const Pair *pair)
{
    const Op *first = MIN(pair->earlier, pair->later), *last = MAX(pair->earlier, pair->later);
    for (const Op *op = last; op < end_of(pair->kernel); op++)
        if (op->kind == OP_BRANCH && op->target <= first) {
            first = op->target;
            last = op;
        }
    BarrierSet barriers = 0;
    for (const Op *op = first; op < last; op++)
        barriers |= op->kind == OP_BARRIER ? op->barrier.bit : 0;
    return barriers;
}

static Cause cause_of(Conflict conflict, const MemoryWindow *window)
{
    switch (conflict) {
    case CONFLICT_PEEK:
        return CAUSE_VOLATILE_PEEK;
    case CONFLICT_VOLATILE:
        return CAUSE_VOLATILE_FOR_SYNC;
    case CONFLICT_SAME_VALUE:
        return CAUSE_SAME_VALUE;
    case CONFLICT_UNFENCED:
        return CAUSE_READER_LACKS_FENCE;
    default:
        return window_is_shared(window) ? CAUSE_SHARED_RACE : CAUSE_GLOBAL_RACE;
    }
}

static bool is_async(const Pair *pair)
{
    return pair->earlier->access.is_async || pair->later->access.is_async;
}

// Within a block of a tiled kernel, only asynchronous operations and global stores of different
// values race. Spare threads repeat the loads and stores of others there.
static bool is_compilers_business(const Pair *pair, Conflict conflict, const MemoryWindow *window)
{
    bool overwrites = pair->earlier->kind == OP_STORE && pair->later->kind == OP_STORE &&
                      conflict != CONFLICT_SAME_VALUE && !window_is_shared(window);
    return pair->kernel->function->module->is_tiled && !pair->is_between_blocks && !overwrites &&
           !is_async(pair);
}

// A product begins only when its whole warpgroup has come, and so after those threads' waits. A
// copy that is still in flight is found by its marks; see memory/async_copy.h.
static bool is_copied_tile(const Warp *warp, const Pair *pair, Conflict conflict, Issuer copier)
{
    bool is_own_product =
        warp->operation && warp->operation->is_product && !pair->is_between_blocks &&
        copier.thread / WARP_SIZE / WARPGROUP_WARPS == warp->index / WARPGROUP_WARPS;
    return pair->earlier->mode == STORE_IS_ASYNCHRONOUS &&
           (conflict == CONFLICT_PROXY || is_own_product);
}

static bool overwrites_mbarrier(const Pair *pair, Conflict conflict, const Access *access)
{
    return conflict == CONFLICT_PROXY && pair->earlier->access.is_mbarrier &&
           stamp_writes(access->stamp);
}

static Fault fault_of(const Warp *warp, const Pair *pair, Conflict conflict, Issuer other)
{
    const Block *block = warp->block;
    uint32_t cluster = launch_cluster_blocks(block->run->launch);
    bool is_unfenced = conflict == CONFLICT_UNFENCED || conflict == CONFLICT_PROXY;
    FaultKind kind = conflict == CONFLICT_RACE ? FAULT_RACE
                     : is_unfenced             ? FAULT_UNFENCED
                                               : FAULT_BENIGN;
    Reach reach = other.block / cluster != block->id / cluster ? REACH_GRID
                  : pair->is_between_blocks                    ? REACH_CLUSTER
                  : other.thread / WARP_SIZE != warp->index    ? REACH_BLOCK
                                                               : REACH_WARP;
    Fault fault = fault_between(kind, pair->earlier, pair->later, reach);
    fault.warps = 1U << warp->index;
    fault.is_async = other.agent || warp->operation;
    fault.lacks_proxy_fence = conflict == CONFLICT_PROXY;
    fault.pending = other.agent ? 1U << other.agent : 0;
    return fault;
}

void conflict_report(Warp *warp, const Op *op, const MemoryWindow *window, const Access *access,
                     Race race)
{
    const Block *block = warp->block;
    Issuer other = timeline_issuer(block->order.timeline, race.earlier);
    uint32_t other_block = other.block;
    Pair pair = {block->kernel, block->kernel->accesses[stamp_instruction(race.earlier)], op,
                 other_block != block->id, other_block < block->id};
    if (is_compilers_business(&pair, race.conflict, window) ||
        exempt(EXEMPT_COPIED_TILE, is_copied_tile(warp, &pair, race.conflict, other)) ||
        exempt(EXEMPT_SPENT_MBARRIER, overwrites_mbarrier(&pair, race.conflict, access)))
        return;
    Replay *replay = block->run->replay;
    if (replay && replay->plan.audit && !is_async(&pair) &&
        audit_race(warp, op, window, access, race.earlier))
        return;

    Cause cause = cause_of(race.conflict, window);
    bool is_between_warps = other.thread / WARP_SIZE != warp->index;
    uint64_t key =
        evidence_key(cause, pair.earlier, &window->region) + evidence_key(cause, op, NULL);
    key = hash_mix(key, pair.is_between_blocks ? 2 : is_between_warps);
    bool is_look_back =
        pair.is_from_earlier_block && look_back_excuses(&pair.earlier->access, &op->access);
    key += is_look_back;
    Fault fault = fault_of(warp, &pair, race.conflict, other);
    fault.kind = is_look_back && fault.kind == FAULT_RACE ? FAULT_BENIGN : fault.kind;
    fault.is_shared = window_is_shared(window);
    if (trial_takes(block->run, fault))
        return;
    bool is_new = evidence_count(block->worker, key, !replay);
    if (is_new ? exempt(EXEMPT_LOOK_BACK, is_look_back)
               : !block->run->retried || !prove_claim_retry(block->run, key))
        return;

    Finding *finding = finding_new(cause);
    evidence_add_stamp(finding, block->run, race.earlier);
    evidence_add_stamp(finding, block->run, access->stamp);
    finding->facts.race.lost_update = access->updates && stamp_writes(race.earlier);
    finding->facts.race.steered = pair.earlier->access.steered | op->access.steered;
    finding->facts.race.between = barriers_between(&pair);
    finding->facts.race.barriers = block->barriers_passed;
    finding->facts.race.is_plain_flag = are_ends_of_plain_flag(&pair.earlier->access, &op->access);
    const Op *poll = find_poll(&pair);
    finding->facts.race.follows_lock = poll && poll->kind == OP_ATOMIC && takes_lock(poll);
    if (race.conflict == CONFLICT_PROXY)
        finding->facts.race.handoff = HANDOFF_NO_PROXY_FENCE;
    else if (other.agent == AGENT_BARRIER_COPY)
        finding->facts.race.mbarrier = mbarrier_of_copy(warp, race.earlier);
    else if (!is_async(&pair))
        describe_handoff(&pair, finding);
    if (is_async(&pair) && poll)
        finding_add_site(finding, ROLE_POLL, poll->site);
    if (pair.is_between_blocks && !is_async(&pair) && !block->kernel->function->module->is_tiled)
        describe_barrier(&pair, finding);
    region_describe(&window->region, (int64_t)(window->start + access->offset), finding);
    bool is_hand_over = finding->facts.race.handoff || cause == CAUSE_READER_LACKS_FENCE;
    if (is_new)
        evidence_send(block->run, key, finding);
    else
        free(finding);
    prove_later(replay ? replay->original : block->run,
                (RaceCandidate){
                    .key = key,
                    .cause = cause,
                    .as_error = cause_of(CONFLICT_RACE, window),
                    .accesses = {pair.earlier, op},
                    .is_between_lanes = !pair.is_between_blocks && !is_between_warps,
                    .is_hand_over = is_hand_over,
                    .reading_block = op->kind == OP_STORE ? other_block : block->id,
                    .suspect = {key, fault, {other_block, block->id}},
                    .region = window->region,
                    .start = window_region_address(window),
                    .offset = window->start + access->offset,
                    .size = access->size,
                });
}
