// The rules are NumPy's: an index lies in [-extent, extent), or in [0, extent) if it is unsigned.
#include "model/subscript.h"

static SubscriptAxis axis_in(const int64_t *values, uint32_t axis)
{
    const int64_t *own = values + 1 + (size_t)VALUES_PER_AXIS * axis;
    return (SubscriptAxis){own[0], own[1], own[2]};
}

SubscriptVerdict subscript_judge(const Subscript *subscript, const int64_t *values)
{
    SubscriptVerdict verdict = {.address = (uint64_t)values[0]};
    for (uint32_t number = 0; number < subscript->rank; number++) {
        SubscriptAxis axis = axis_in(values, number);
        uint8_t bit = subscript->indexed & 1U << number;
        bool wraps = axis.index < 0 && subscript->wrapping & bit;
        uint64_t position = (uint64_t)axis.index + (wraps ? (uint64_t)axis.extent : 0);
        verdict.outside |= position >= (uint64_t)axis.extent ? bit : 0;
        verdict.wrapped |= wraps ? bit & subscript->varying : 0;
        verdict.address += position * (uint64_t)axis.stride;
    }
    return verdict;
}

uint64_t subscript_key(const Subscript *subscript, Cause cause)
{
    uint64_t key = hash_mix(hash_mix(site_key(subscript->site), cause), subscript->role);
    return hash_mix(key, stbds_hash_string((char *)subscript->name, 0));
}

// Returns the offset of the array's first element in that memory.
static int64_t describe_memory(const Subscript *subscript, uint64_t data, const Launch *launch,
                               Finding *finding)
{
    const PtxVariable *shared = subscript->shared;
    if (shared) {
        bool is_dynamic = !shared->size || shared->linkage == PTX_EXTERN;
        finding->memory = (MemoryFacts){is_dynamic ? MEMORY_DYNAMIC_SHARED : MEMORY_SHARED,
                                        .size = is_dynamic ? launch->dynamic_shared : shared->size,
                                        .name = finding_text(finding, shared->name)};
        return subscript->shared_offset;
    }
    const Allocation *allocation = allocation_at(data);
    if (!allocation || data - allocation->address > allocation->size)
        return 0;
    allocation_describe(allocation, 0, finding);
    return (int64_t)(data - allocation->address);
}

Finding *subscript_finding(const Subscript *subscript, const int64_t *values, const Launch *launch,
                           uint32_t block, uint32_t thread)
{
    SubscriptVerdict verdict = subscript_judge(subscript, values);
    Finding *finding = finding_new(verdict.outside ? CAUSE_INDEX_OUTSIDE : CAUSE_INDEX_WRAPS);
    Place *place = finding_add_site(finding, subscript->role, subscript->site);
    place->has_thread = true;
    place->thread = dim3_index(launch->block, thread);
    place->block = launch_block_index(launch, block);
    place->size = subscript->element_size;
    place->parameter = subscript->parameter;
    finding->detail = finding_text(finding, subscript->name);

    SubscriptFacts *facts = &finding->facts.subscript;
    *facts = (SubscriptFacts){
        .rank = subscript->rank,
        .axis = (uint32_t)__builtin_ctz(verdict.outside ?: verdict.wrapped ?: 1),
        .indexed = subscript->indexed,
        .is_derived = subscript->is_derived,
        .start = describe_memory(subscript, (uint64_t)values[0], launch, finding),
    };
    for (uint32_t axis = 0; axis < subscript->rank; axis++)
        facts->axes[axis] = axis_in(values, axis);
    finding->memory.offset = (int64_t)(verdict.address - (uint64_t)values[0] + facts->start);
    return finding;
}
