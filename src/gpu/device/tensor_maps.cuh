// What a tensor map means. Its bytes are opaque, so they are only compared: with those that the
// host's calls have encoded, and with those that tensormap.replace has left behind.
#pragma once

#include "gpu/device/clocks.cuh"

enum { MAP_WORDS = TENSOR_MAP_BYTES / sizeof(uint64_t), MOST_PROBES = 64 };

INLINE uint64_t map_word(uint64_t address, uint32_t index)
{
    return ((const volatile uint64_t *)address)[index];
}

// Zero only for a map of zeros.
INLINE uint64_t hash_of_map(uint64_t address)
{
    uint64_t hash = 0, any = 0;
#pragma unroll
    for (uint32_t i = 0; i < MAP_WORDS; i++) {
        uint64_t word = map_word(address, i);
        hash = (hash ^ hash >> 29 ^ word) * 0x9e3779b97f4a7c15;
        any |= word;
    }
    return any ? hash | 1 : 0;
}

// The slot that has the hash, or with `claims` one that gets it; else null.
INLINE BuiltMap *built_map(Context context, uint64_t hash, bool claims)
{
#pragma unroll 1
    for (uint32_t probe = 0; context->built_maps && probe < MOST_PROBES; probe++) {
        BuiltMap *slot =
            global<BuiltMap>(context->built_maps) + ((hash >> 32) + probe) % BUILT_MAP_SLOTS;
        Cell found = claims ? atomicCAS((Cell *)&slot->hash, 0, hash) : current(slot->hash);
        if (found == hash || !found)
            return found || claims ? slot : nullptr;
    }
    return nullptr;
}

// Returns the global address of its TensorMap, or 0.
RARE uint64_t find_meaning(Context context, uint64_t address)
{
    if (const BuiltMap *built =
            context->built_maps ? built_map(context, hash_of_map(address), false) : nullptr) {
        flush(); // the slot's line may be stale in this processor's cache
        return __cvta_generic_to_global(&built->meaning);
    }
    uint64_t found = 0, first = map_word(address, 0);
#pragma unroll 1
    for (uint32_t i = 0, least = MOST_CHANGED_BITS + 1; least && i < context->encoded_map_count;
         i++) {
        const EncodedMap *known = global<const EncodedMap>(context->encoded_maps) + i;
        uint32_t changed = __popcll(__ldg(&known->opaque[0]) ^ first);
        if (changed >= least)
            continue;
#pragma unroll 5
        for (uint32_t k = 1; k < MAP_WORDS; k++)
            changed += __popcll(__ldg(&known->opaque[k]) ^ map_word(address, k));
        found = changed < least ? __cvta_generic_to_global(&known->meaning) : found;
        least = min(least, changed);
    }
    return found;
}

ENTRY Cell warpcheck_forget_maps(Context context, Cell self, uint64_t actor)
{
    forget_maps({context, self, actor});
    return self;
}

// --- tensormap.replace. The rewriter stores the new field in Actor.edited between these two.

RARE void load_edited(Context context, Cell self, uint64_t actor, uint64_t address)
{
    Thread me = {context, self, actor};
    bool is_blank = !hash_of_map(address);
    me->map = is_blank ? address : find_meaning(context, address);
    if (is_blank)
        me->edited = {.sizes = {1, 1, 1, 1, 1}, .box = {1, 1, 1, 1, 1}, .steps = {1, 1, 1, 1, 1}};
    else if (me->map)
        me->edited = *global<const TensorMap>(me->map);
}

RARE void store_edited(Context context, Cell self, uint64_t actor, uint64_t address)
{
    Thread me = {context, self, actor};
    uint64_t hash = me->map ? hash_of_map(address) : 0;
    if (BuiltMap *slot = hash ? built_map(context, hash, true) : nullptr)
        slot->meaning = me->edited;
    flush();
}

ENTRY Cell warpcheck_begin_edit(Context context, Cell self, uint64_t actor, uint64_t address)
{
    load_edited(context, self, actor, address);
    return self;
}

ENTRY Cell warpcheck_end_edit(Context context, Cell self, uint64_t actor, uint64_t address)
{
    store_edited(context, self, actor, address);
    return self;
}
