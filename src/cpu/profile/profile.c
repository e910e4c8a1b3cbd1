// Turns the trace of a launch into a profile for each finding that asked for one.
#include "cpu/profile/profile.h"

#include "cpu/profile/trace.h"
#include "cpu/replay/replay.h"
#include "finding/channel.h"

#include <xmmintrin.h>

static bool is_write(const Op *op)
{
    return op->kind == OP_STORE || op->kind == OP_ATOMIC;
}

static uint64_t first_address(const Trace *trace, const Op *op)
{
    return trace_of(trace, op)->series->first.anchor_value;
}

static Fit address_fit(const Trace *trace, const Op *op, uint64_t start)
{
    return fitter_result(&trace_of(trace, op)->series->first, start);
}

// --- One access

static void add_range(const Trace *trace, const Op *op, uint64_t start, Profile *profile)
{
    const Series *addresses = trace_of(trace, op)->series;
    int64_t lowest = (int64_t)((uint64_t)addresses->lowest.integer - start),
            highest = (int64_t)((uint64_t)addresses->highest.integer - start);
    profile->lowest = profile->has_run ? MIN(profile->lowest, lowest) : lowest;
    profile->highest = profile->has_run ? MAX(profile->highest, highest) : highest;
    profile->has_run = true;
}

static uint64_t longest_peer(const Trace *trace, const Fit *own, uint64_t start)
{
    uint64_t longest = 0;
    FOR_EACH (op, trace->kernel->accesses) {
        if (!trace_of(trace, *op))
            continue;
        const Allocation *peer = allocation_at(first_address(trace, *op));
        Fit fit = address_fit(trace, *op, 0);
        if (peer && peer != allocation_at(start) && fit_is_parallel(&fit, own))
            longest = MAX(longest, peer->size / llabs(fit_unit(&fit)) * llabs(fit_unit(own)));
    }
    return longest;
}

// The comparisons nearest before the access come first.
static void add_guards(const Trace *trace, const Op *access, Finding *record)
{
    Profile *profile = &record->profile;
    for (const Op *op = access; op-- > trace->kernel->ops;) {
        const OpTrace *test = op_is_comparison(op) ? trace_of(trace, op) : NULL;
        for (int side = 0; test && side < 2; side++) {
            const Series *bound = &test->series[!side];
            Guard guard = {fitter_result(&test->series[side].first, 0),
                           (int64_t)bound->first.anchor_value};
            bool is_new = fit_unit(&guard.value) > 0 && series_is_fixed(bound) && guard.bound > 1 &&
                          profile->guard_count < PROFILE_MAX_GUARDS;
            for (uint32_t i = 0; i < profile->guard_count; i++)
                is_new &= guard.bound != profile->guards[i].bound ||
                          !fit_is_parallel(&guard.value, &profile->guards[i].value);
            if (is_new) {
                profile->guards[profile->guard_count++] = guard;
                finding_add_site(record, ROLE_CONDITION, op->site);
            }
        }
    }
}

static void describe_access(const Trace *trace, const Op *access, uint64_t start, Finding *record)
{
    const OpTrace *own = trace_of(trace, access);
    Profile *profile = &record->profile;
    finding_add_site(record, evidence_role(access), access->site)->size = access->access.size;
    profile->offset = address_fit(trace, access, start);
    memcpy(profile->extent, own->extent, sizeof profile->extent);
    FOR_EACH (op, trace->kernel->accesses) {
        if (!trace_of(trace, *op) || !op_is_copy_of(*op, access) ||

            (*op)->access.roots != access->access.roots ||
            (access->access.roots & ~ARGUMENT_ROOTS &&
             first_address(trace, *op) >> trace->kernel->shared_shift !=
                 first_address(trace, access) >> trace->kernel->shared_shift))
            continue;
        add_range(trace, *op, start, profile);
    }
    profile->longest_peer = longest_peer(trace, &profile->offset, start);
    add_guards(trace, access, record);
}

// The access that a subscript's indices were for, or NULL if the optimizer has removed it.
static const Op *access_for(const Trace *trace, const ProfileRequest *request)
{
    FOR_EACH (op, trace->kernel->accesses) {
        const OpTrace *seen = trace_of(trace, *op);
        if (seen && (*op)->site->line == request->subscript->line &&
            seen->series->lowest.integer <= (int64_t)request->address &&
            seen->series->highest.integer >= (int64_t)request->address)
            return *op;
    }
    return NULL;
}

// --- The stores that should have filled an array

static const Op *private_load_at(const Kernel *kernel, const Site *site)
{
    FOR_EACH (op, kernel->accesses)
        if ((*op)->site == site && (*op)->kind != OP_STORE && (*op)->access.roots & ROOT_PRIVATE)
            return *op;
    return NULL;
}

// Looks for stores to a shared array that the first block alone makes.
static void describe_shared_stores(const Trace *trace, const Site *site, Finding *record)
{
    const Kernel *kernel = trace->kernel;
    const Op *load = private_load_at(kernel, site);
    if (!trace_of(trace, load) || first_address(trace, load) >> 32 != HIGH_SHARED)
        return;
    uint64_t array = first_address(trace, load) >> kernel->shared_shift;
    uint64_t start = (2 * array + 1) << (kernel->shared_shift - 1);
    FOR_EACH (op, kernel->accesses) {
        const OpTrace *store = (*op)->kind == OP_STORE ? trace_of(trace, *op) : NULL;
        if (!store || store->is_beyond_first_block ||
            first_address(trace, *op) >> kernel->shared_shift != array)
            continue;
        if (!record->profile.has_run)
            describe_access(trace, *op, start, record);
        add_range(trace, *op, start, &record->profile);
        record->profile.only_in_first_block = trace->is_complete;
    }
}

// Describes the store that got furthest, or else what kept threads from all of them.
static void describe_fetched(const Trace *trace, const ProfileRequest *request, Finding *record)
{
    const Op **idle = NULL, *furthest = NULL;
    FOR_EACH (op, trace->kernel->accesses) {
        const OpTrace *store = trace_of(trace, *op);
        if (is_write(*op) && !store && (*op)->access.roots & request->roots)
            arrput(idle, *op);
        if (is_write(*op) && store &&
            allocation_at(first_address(trace, *op)) == request->fetched &&
            (!furthest ||
             store->series->highest.integer > trace_of(trace, furthest)->series->highest.integer))
            furthest = *op;
    }
    if (furthest) {
        describe_access(trace, furthest, request->fetched->address, record);
    } else if (idle && trace->has_whole_block && !trace->has_strays) { // a stray: a freed input
        finding_add_site(record, ROLE_IDLE_STORE, idle[0]->site);
        obstacles_describe(trace, idle, record);
    }
    arrfree(idle);
}

// --- Requests

static void answer(const Trace *trace, const ProfileRequest *request)
{
    Finding *record = finding_new(CAUSE_ACCESS_OUTSIDE);
    Profile *profile = &record->profile;
    *profile = (Profile){true, trace->is_complete, .is_sampled = trace->is_sampled};
    FOR_EACH (op, trace->kernel->ops)
        profile->synchronizes |= op->kind == OP_BARRIER || op->kind == OP_COLLECTIVE;
    const Op *access = request->subscript ? access_for(trace, request) : request->access;
    if (request->fetched)
        describe_fetched(trace, request, record);
    else if (request->shared_load)
        describe_shared_stores(trace, request->shared_load, record);
    else if (access && trace_of(trace, access))
        describe_access(trace, access, request->start, record);
    if (!record->place_count) {
        free(record);
        return;
    }
    launch_describe(trace->launch, record);
    channel_send(request->key, record);
}

void profile_request(CpuRun *run, ProfileRequest request)
{
    const KernelTraits *traits = &run->kernel->traits;
    if (request.shared_load &&
        (run->block_count == 1 || !private_load_at(run->kernel, request.shared_load)))
        return;
    if (traits->reaches_peers ||
        traits->has_async_units) // it runs blocks alone, and lanes as threads
        return;
    pthread_mutex_lock(&run->lock);
    arrput(run->profile_requests, request);
    pthread_mutex_unlock(&run->lock);
}

void profile_launch(CpuRun *run)
{
    FOR_EACH (race, run->candidates)
        if (race->region.allocation && run->block_count > 1 &&
            (race->cause == CAUSE_GLOBAL_RACE || race->cause == CAUSE_SAME_VALUE))
            profile_request(run,
                            (ProfileRequest){race->key, race->accesses[1], .start = race->start});
    // Pages that were not saved read as zeros, which seldom changes an index. The report checks
    // the profile against the finding's own access.
    if (run->profile_requests && replay_obstacle(run) != VERDICT_UNREPEATABLE && !run->freed &&
        !channel_tally()->interrupted) {
        Trace trace = trace_launch(run, run->profile_requests->block);
        FOR_EACH (request, run->profile_requests)
            answer(&trace, request);
        trace_release(&trace);
    }
    arrfree(run->profile_requests);
}

void cpu_profile(const Launch *launch, FetchQuestion question)
{
    unsigned float_control = _mm_getcsr();
    _mm_setcsr(DEFAULT_FLOAT_CONTROL);
    CpuRun *run = run_new(launch, kernel_get(launch->program, launch->kernel));
    profile_request(run, (ProfileRequest){question.key, .shared_load = question.load,
                                          .fetched = question.fetched, .roots = question.roots});
    profile_launch(run);
    run_delete(run);
    _mm_setcsr(float_control);
}
