// Turns the device's reports into the findings that the CPU engine would have made.
#include "finding/channel.h"
#include "finding/name.h"
#include "gpu/run/run.h"
#include "ir/amend.h"
#include "model/adopted.h"
#include "model/blame.h"
#include "model/origin.h"

enum { FURTHEST_STRAY = 16 };    // in multiples of the allocation's size
enum { LARGEST_ELEMENT = 1024 }; // likewise, for an allocation whose size forgot sizeof
enum { LONGEST_UPDATE = 200 };   // in instructions

static uint64_t site_of_cell(const GpuRun *run, uint64_t cell)
{
    uint64_t above = run->context.block_mask | -run->context.barrier_step;
    return MIN((cell & ~above) >> CELL_SITE_SHIFT, arrlenu(run->kernel->sites) - 1);
}

static const Step *step_of_cell(const GpuRun *run, uint64_t cell)
{
    return run->kernel->sites[site_of_cell(run, cell)];
}

// Guesses a cell's second access: the nearest site of the same kind whose low bits match.
static const Step *other_step_of_cell(const GpuRun *run, uint64_t cell)
{
    const Step *named = step_of_cell(run, cell), *best = named;
    int64_t nearest = INT64_MAX, site = (int64_t)site_of_cell(run, cell);
    for (int64_t other = (int64_t)(cell >> CELL_OTHER_SITE_SHIFT) % OTHER_SITES;
         other < arrlen(run->kernel->sites); other += OTHER_SITES) {
        const Step *step = run->kernel->sites[other];
        if (step->kind == STEP_ACCESS && step->writes == named->writes &&
            step->space == named->space && llabs(other - site) < nearest) {
            best = step;
            nearest = llabs(other - site);
        }
    }
    return best;
}

static int32_t parameter_of(const GpuRun *run, const Step *step)
{
    int root = analysis_root(step);
    return root < 0 ? NO_PARAMETER : ptx_parameter_at(run->launch->kernel, 8ULL * root);
}

Place *gpu_add_thread(Finding *finding, const GpuRun *run, const Step *step, uint32_t block,
                      uint32_t thread)
{
    Role role = step->kind == STEP_BARRIER ? ROLE_WAIT
                : step->kind == STEP_ABORT ? ROLE_ABORT
                : step->kind == STEP_CALL  ? ROLE_CALL
                : !step->writes            ? ROLE_READ
                : step->reads              ? ROLE_ATOMIC
                                           : ROLE_WRITE;
    Place *place = finding_add_site(finding, role, step->instruction->site);
    place->has_thread = true;
    place->thread = dim3_index(run->launch->block, thread);
    place->block = run->kernel->analysis.is_clocked ? launch_block_index(run->launch, block)
                                                    : dim3_index(run->launch->grid, block);
    place->size = step->access.size;
    place->strength = step->access.strength;
    place->scope = step->access.scope;
    place->parameter = parameter_of(run, step);
    place->stride = step->access.stride;
    return place;
}

// A cell identifies only one of several readers, which may be the writer itself. The report then
// shows a substitute thread, as far from the writer as the unidentified reader was.
static void add_earlier(Finding *finding, const GpuRun *run, const GpuReport *report)
{
    uint64_t mask = run->context.block_mask;
    uint32_t block = mask ? (uint32_t)((report->earlier & mask) / (mask & -mask)) : 0;
    uint32_t thread = report->earlier >> CELL_THREAD_SHIFT & 1023;
    uint32_t distance =
        report->kind <= REPORT_RACE + APART_BY_BLOCK ? report->kind - REPORT_RACE : APART_NOT;
    bool same_block = !((report->earlier ^ report->self) & mask);
    bool is_unnamed = same_block && report->kind != REPORT_BARRIERS &&
                      (distance == APART_BY_BLOCK || thread == report->thread ||
                       (distance == APART_BY_WARP && thread / 32 == report->thread / 32));
    block = same_block ? report->block : block;
    if (is_unnamed && distance == APART_BY_BLOCK)
        block = block ? block - 1 : 1;
    else if (is_unnamed)
        thread ^= distance == APART_BY_WARP ? 32 : 1;
    gpu_add_thread(finding, run,
                   (is_unnamed ? other_step_of_cell : step_of_cell)(run, report->earlier), block,
                   thread)
        ->is_unnamed = is_unnamed;
}

void gpu_describe_memory(const GpuRun *run, const GpuReport *report, const Allocation *allocation,
                         Finding *finding)
{
    if (allocation)
        allocation_describe(allocation, (int64_t)(report->address - allocation->address), finding);
    if (!report->space || (report->space == SHARED_SPACE && !run->kernel->ir->shared))
        return;
    finding->memory = (MemoryFacts){.kind = MEMORY_LOCAL, .offset = (int64_t)report->address};
    if (report->space == LOCAL_SPACE) {
        const PtxVariable *frame = run->kernel->sites[report->site]->provenance.variable;
        finding->memory.size = frame->size - frame->lead;
        finding->memory.offset -= frame->lead;
        finding->memory.is_one_variable = frame->is_from_depot;
        finding->memory.variable = finding_text(finding, frame->source_name);
        return;
    }
    const PtxVariable *array =
        run->kernel->ir->shared[MIN(report->array, arrlenu(run->kernel->ir->shared) - 1)];
    finding->memory.kind = ir_is_dynamic_shared(array) ? MEMORY_DYNAMIC_SHARED : MEMORY_SHARED;
    finding->memory.size = ir_is_dynamic_shared(array) ? run->launch->dynamic_shared : array->size;
    finding->memory.name = finding_text(finding, array->name);
}

// Whether the loaded value feeds a shuffle, and a shuffle lies between the load and the store.
static bool is_shuffled_before(const Step *load, const Step *store)
{
    bool is_between = false;
    for (const Step *step = load; step < store; step++)
        is_between |= step->instruction->effect == EFFECT_COLLECTIVE;
    return load->access.is_shuffled && !load->writes && store->writes && is_between;
}

// The other half of the update that an access is part of, or NULL.
static const Step *other_half(const GpuRun *run, const Step *step, CodeChange *change)
{
    const Ir *ir = run->kernel->ir;
    int64_t own = step->instruction - ir->code, direction = step->writes ? -1 : 1;
    for (int64_t at = own + direction; at >= 0 && at < arrlen(ir->code); at += direction) {
        uint32_t load = (uint32_t)MIN(at, own), store = (uint32_t)MAX(at, own);
        if (ir->code[at].effect == EFFECT_BARRIER || store - load > LONGEST_UPDATE)
            break;
        if (ir_accesses_memory(&ir->code[at]) && ir_same_address(ir, load, store) &&
            ir_find_update(ir, load, store, change))
            return step + (at - own);
    }
    return NULL;
}

// Whether a thread reads another element of the array since its last barrier, as a scan does.
static bool reads_others(const GpuRun *run, const Step *store)
{
    const Ir *ir = run->kernel->ir;
    uint32_t own = (uint32_t)(store->instruction - ir->code);
    for (uint32_t at = own; at-- > 0 && ir->code[at].effect != EFFECT_BARRIER;) {
        const Step *load = store - (own - at);
        if (load->kind == STEP_ACCESS && !load->writes && steps_share_an_array(load, store) &&
            !other_half(run, load, &(CodeChange){0}) && !ir_same_address(ir, at, own))
            return true;
    }
    return false;
}

// With no replay to try an atomic, the code must show whether updates are lost.
static void describe_update(const GpuRun *run, const Step *one, const Step *other, Finding *finding)
{
    const Step *store = one->writes ? one : other, *rival = one->writes ? other : one;
    CodeChange change = {0};
    const Step *its_store = rival->writes ? rival : other_half(run, rival, &change);
    if (!its_store || !store->writes || !other_half(run, store, &change) ||
        site_key(its_store->instruction->site) != site_key(store->instruction->site))
        return;
    finding->facts.race.lost_update = true;
    finding->facts.race.reads_others = reads_others(run, store);
    if (!change.update.is_float || change.update.kind == UPDATE_ADD)
        finding->facts.race.update = change.update.kind;
}

static void describe_race(const GpuRun *run, const GpuReport *report, const Step *step,
                          Finding *finding)
{
    const Step *earlier = step_of_cell(run, report->earlier);
    finding->cause = report->kind == REPORT_SAME_VALUE ? CAUSE_SAME_VALUE
                     : report->kind == REPORT_VOLATILE ? CAUSE_VOLATILE_FOR_SYNC
                     : report->space                   ? CAUSE_SHARED_RACE
                                                       : CAUSE_GLOBAL_RACE;
    if (report->kind == REPORT_RACE + APART_BY_LANE && is_shuffled_before(earlier, step))
        finding->cause = CAUSE_SHUFFLED_LOAD;
    finding->facts.race.between = 1; // the device does not tell barriers apart
    finding->facts.race.lost_update =
        !step->reads && step->updates && report->earlier & CELL_WRITES;
    describe_update(run, step, earlier, finding);
    finding->facts.race.is_plain_flag = are_ends_of_plain_flag(&earlier->access, &step->access);
    finding->facts.race.handoff = step->avoids_flags ? HANDOFF_NO_FENCE : HANDOFF_NONE;
    finding->facts.race.ignores_block =
        ir_ignores_block(run->kernel->ir, (uint32_t)(step->instruction - run->kernel->ir->code));
    finding->facts.race.barriers = report->self / run->context.barrier_step;
    finding->facts.race.steered = step->access.decides || earlier->access.decides;
    const Step *barrier = NULL, *first = MIN(step, earlier);
    FOR_EACH (site, run->kernel->sites)
        if ((*site)->kind == STEP_BARRIER && !(barrier && barrier > first))
            barrier = *site;
    if (barrier && !run->context.is_tiled && report->kind == REPORT_RACE + APART_BY_BLOCK)
        finding_add_site(finding, ROLE_BARRIER, barrier->instruction->site);

    gpu_describe_memory(run, report, report->space ? NULL : allocation_at(report->address),
                        finding);
}

// For a pointer that may have been reassigned, the only argument that it is known to derive from is
// a better guess than the nearest allocation.
static Allocation *likely_source(const GpuRun *run, const Step *step, uint64_t address)
{
    uint64_t sources = step->access.roots & ARGUMENT_ROOTS;
    if (__builtin_popcountll(sources) != 1 || allocation_at(address))
        return NULL;
    Allocation *source = gpu_root_allocation(run, (uint32_t)__builtin_ctzll(sources));
    return source && !source->freed &&
                   adopted_distance(source, address) / LARGEST_ELEMENT < source->size
               ? source
               : NULL;
}

static Allocation *blamed_allocation(const GpuRun *run, const Step *step, uint64_t address,
                                     uint64_t *base)
{
    int root = analysis_root(step);
    *base = address;
    if (root >= 0)
        memcpy(base, run->launch->arguments + 8ULL * root, sizeof *base);
    else if (provenance_variable(step->provenance))
        *base = step->provenance.variable->address;
    else if (likely_source(run, step, address))
        return likely_source(run, step, address);
    Allocation *found = allocation_at(*base) ?: allocation_at(*base - 1) ?: allocation_nearest(*base);
    if (found || *base != address || root >= 0)
        return found;
    found = adopted_closest(address); // a loaded pointer is out of bounds, or is no device pointer
    return found && adopted_distance(found, address) / FURTHEST_STRAY < found->size ? found : NULL;
}

static void describe_bad_address(GpuRun *run, const GpuReport *report, const Step *step,
                                 Finding *finding)
{
    int32_t parameter = parameter_of(run, step);
    uint64_t base = 0;
    Allocation *allocation =
        report->space ? NULL : blamed_allocation(run, step, report->address, &base);
    finding->facts.access.address = report->address;
    finding->facts.access.loaded_pointer =
        parameter == NO_PARAMETER ? (step->provenance.roots & ROOT_UNKNOWN) != 0
                                  : run->launch->kernel->parameters[parameter]->size > 8;
    gpu_describe_memory(run, report, allocation, finding);

    bool is_inside = finding->memory.offset >= 0 &&
                     (uint64_t)finding->memory.offset + step->access.size <= finding->memory.size;
    bool begins_askew =
        report->space == SHARED_SPACE && finding->memory.offset % step->access.size == 0;
    finding->cause = !report->space && !allocation     ? blame_stray_pointer(base)
                     : allocation && allocation->freed ? CAUSE_ACCESS_AFTER_FREE
                     : !is_inside                      ? CAUSE_ACCESS_OUTSIDE
                     : begins_askew                    ? CAUSE_SHARED_LESS_ALIGNED
                                                       : CAUSE_ACCESS_MISALIGNED;
    if (allocation && step->writes)
        allocation->written.excuse = EXEMPT_STRAY_STORE;
    run->lost_writes |= step->access.is_async ||
                        (step->writes && !report->space && (!allocation || allocation->freed));
}

// This load becomes the origin of the words that the device marked WORD_COMPUTED.
static void note_unwritten(const GpuRun *run, const GpuReport *report, const Step *load,
                           uint64_t key, Finding *finding)
{
    Allocation *poisoned = allocation_at(report->address);
    int root = analysis_root(load);
    const Allocation *source = root >= 0 ? gpu_root_allocation(run, (uint32_t)root) : poisoned;
    finding->cause = CAUSE_UNWRITTEN_MEMORY;
    if (load->space == PTX_SPACE_SHARED || load->access.is_async) {
        source = allocation_at(run->unwritten_source);
        if (source && !source->freed)
            allocation_describe(source, (int64_t)(run->unwritten_source - source->address),
                                finding);
    } else if (source && !source->freed)
        allocation_describe(source,
                            source == poisoned ? (int64_t)(report->address - source->address)
                                               : (int64_t)source->written.prefix,
                            finding);
    launch_describe(run->launch, finding);
    Origin origin = origin_add(key, finding, load->instruction->site);
    if (report->kind == REPORT_POISONED_BRANCH && channel_is_new(origin_key(origin), 1))
        origin_send(origin, USE_BRANCH,
                    run->kernel->sites[MIN(report->array, arrlenu(run->kernel->sites) - 1)]
                        ->instruction->site);
    Written *written = poisoned && !poisoned->freed ? &poisoned->written : NULL;
    for (uint64_t word = 0; written && 4 * word < written->size; word++)
        if (written->states[word] == WORD_COMPUTED && !(written->origins && written->origins[word]))
            written_store(written, word, WORD_WRITTEN, WORD_WRITTEN, true, origin);
}

Cause gpu_abort_cause(const GpuRun *run, const GpuReport *report)
{
    const Step *step = run->kernel->sites[report->site];
    if (step->kind == STEP_CALL)
        return report->address ? CAUSE_STACK_OVERFLOW : CAUSE_BAD_FUNCTION_POINTER;
    return step->instruction->effect == EFFECT_CALL ? CAUSE_ASSERTION_FAILED : CAUSE_TRAP;
}

// A cell may not say which block read, so any other block counts as an earlier one.
static bool is_look_back(const GpuRun *run, const GpuReport *report)
{
    return report->kind == REPORT_RACE + APART_BY_BLOCK &&
           look_back_excuses(&step_of_cell(run, report->earlier)->access,
                             &run->kernel->sites[report->site]->access);
}

static void report_subscript(const GpuRun *run, const GpuReport *report)
{
    _Static_assert((int)SUBSCRIPT_VALUES == SUBSCRIPT_MAX_VALUES, "the two sides must agree");
    const Subscript *subscript = run->kernel->sites[report->site]->instruction->subscript;
    const int64_t *values = run->report_buffer->subscripts[report->array % MOST_SUBSCRIPTS];
    SubscriptVerdict verdict = subscript_judge(subscript, values);
    uint64_t key =
        subscript_key(subscript, verdict.outside ? CAUSE_INDEX_OUTSIDE : CAUSE_INDEX_WRAPS);
    if (!(verdict.outside | verdict.wrapped) || !channel_is_new(key, 1))
        return;
    Finding *finding =
        subscript_finding(subscript, values, run->launch, report->block, report->thread);
    launch_describe(run->launch, finding);
    channel_send(key, finding);
}

static bool are_writes_followed(const GpuRun *run, const Allocation *allocation)
{
    FOR_EACH (tracked, run->tracked)
        if (tracked->allocation == allocation)
            return tracked->region.states && tracked->region.may_write;
    return false;
}

void gpu_report(GpuRun *run, const GpuReport *report, uint64_t count)
{
    if (run->kernel->sites[report->site]->kind == STEP_SUBSCRIPT) {
        report_subscript(run, report);
        return;
    }
    if (report->kind == REPORT_UNTRACKED_WRITE) { // only the first address is known
        FOR_ALLOCATIONS (allocation)
            if (!are_writes_followed(run, allocation))
                allocation->written.excuse = EXEMPT_UNSEEN_WRITES;
        return;
    }
    if (report->kind == REPORT_UNKNOWN_MAP || report->kind == REPORT_COPIED_UNWRITTEN) {
        run->has_unknown_map |= report->kind == REPORT_UNKNOWN_MAP;
        run->unwritten_source = run->unwritten_source ?: report->address;
        return;
    }
    if (exempt(EXEMPT_LOOK_BACK, is_look_back(run, report)))
        return;
    const Step *step = run->kernel->sites[report->site];
    const Allocation *near = report->space ? NULL : allocation_at(report->address) ?: allocation_nearest(report->address);
    uint64_t key = hash_mix(hash_mix((uintptr_t)step, report->kind),
                            near ? (uintptr_t)near->made_by.stack : 0);
    Finding *finding = finding_new(CAUSE_TRAP);
    if (report->kind == REPORT_POISONED || report->kind == REPORT_POISONED_BRANCH) {
        step -= step->access.is_async && step->writes; // a copy's source comes before its target
        gpu_add_thread(finding, run, step, report->block, report->thread);
        note_unwritten(run, report, step, key, finding);
        return;
    }
    bool is_clocked = report->kind >= REPORT_UNORDERED && report->kind != REPORT_ABORT;
    if (report->earlier && !is_clocked)
        add_earlier(finding, run, report);
    if (!is_clocked)
        gpu_add_thread(finding, run, step, report->block, report->thread);

    if (is_clocked) {
        gpu_describe_clocked(run, report, finding);
        run->lost_writes |=
            report->kind == REPORT_BULK_MISALIGNED || report->kind == REPORT_BAD_MAP;
    } else if (report->kind == REPORT_BAD_ADDRESS) {
        describe_bad_address(run, report, step, finding);
    } else if (report->kind == REPORT_BARRIERS) {
        finding->cause = CAUSE_DIFFERENT_BARRIERS;
        finding->facts.wait.barriers = report->self / run->context.barrier_step;
        finding->facts.wait.disagreeing = 1;
        finding->facts.wait.inner = 1; // any read that decides a branch may have led there
        count = MAX(count, 2);         // explains races between those barriers in any block
    } else if (report->kind == REPORT_ABORT) {
        finding->cause = gpu_abort_cause(run, report);
        finding->facts.stack.depth = (uint32_t)(report->address >> 32);
        finding->facts.stack.bytes = (uint32_t)report->address;
        finding->facts.stack.limit = run->kernel->options.stack_limit;
    } else {
        describe_race(run, report, step, finding);
    }
    launch_describe(run->launch, finding);
    if (channel_is_new(key, count))
        channel_send(key, finding);
    else
        free(finding);
}

void gpu_leave_unchecked(const char *kernel, HostCall call, const char *obstacle, WayOut way_out)
{
    uint64_t key = hash_mix(CAUSE_LEFT_UNCHECKED, (uintptr_t)(kernel ?: obstacle));
    channel_tally()->launches_unchecked++;
    if (!channel_is_new(key, 1))
        return;
    char *name = kernel ? name_plain(kernel) : NULL;
    char *message =
        must_format("%s%s ran unchecked on the GPU, since %s", name ? "the kernel " : "",
                    name ?: "a kernel that this call launches", obstacle);
    Finding *finding = finding_new(CAUSE_LEFT_UNCHECKED);
    finding_add_host(finding, ROLE_CALL, call.stack, kernel);
    finding->detail = finding_text(finding, message);
    finding->facts.way_out = way_out;
    channel_send(key, finding);
    free(name);
    free(message);
}
