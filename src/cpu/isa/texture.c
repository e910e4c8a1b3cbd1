// Lanes are handled in groups: the first remaining lane, and all others that use the same object.
#include "cpu/isa/texture.h"

#include "cpu/check/blame.h"
#include "cpu/check/taint.h"
#include "cpu/isa/scalar.h"
#include "cpu/memory/access.h"
#include "cpu/memory/page.h"
#include "finding/refusal.h"

enum { CHANNELS = 4 };

// An operand that the instruction does not have is 0.
static Word operand(const Warp *warp, const TextureUse *use, uint32_t place, uint32_t lane)
{
    return use->operands >> place & 1 ? warp->slots[mailbox(place)].lane[lane] : 0;
}

static void give_zeros(Warp *warp, const Op *op, LaneMask lanes, Poison poison)
{
    Words zeros = {0};
    for (int i = 0; i < op->outputs; i++) {
        words_blend(&warp->slots[op->out[i]], &zeros, lanes);
        taint_fill(warp, op->out[i], lanes, poison);
    }
}

// --- Errors

// Skips an access that has been reported.
static void drop(Warp *warp, const Op *access, LaneMask lanes)
{
    CpuRun *run = warp->block->run;
    give_zeros(warp, access, lanes, POISON_EXCUSED);
    if (access->kind == OP_STORE || access->kind == OP_ATOMIC)
        run_lose_writes(run, ROOT_UNKNOWN, EXEMPT_STRAY_STORE);
}

// NULL if it has been reported before. Otherwise the caller adds to it, and sends it under `key`.
static Finding *new_finding(Warp *warp, const Op *access, LaneMask lanes, Cause cause, uint64_t key)
{
    drop(warp, access, lanes);
    if (!evidence_is_new(warp->block->worker, key, (uint64_t)__builtin_popcount(lanes)))
        return NULL;
    Finding *finding = finding_new(cause);
    evidence_add_lane(finding, evidence_role(access), warp, access, first_lane(lanes));
    return finding;
}

static void blame_object(Warp *warp, const TextureUse *use, const Op *access, LaneMask lanes)
{
    uint64_t handle = mailbox_wide(warp, TEXTURE_HANDLE, first_lane(lanes));
    const Texture *texture = texture_named(handle);
    Cause cause = !texture || texture->is_surface != use->is_surface ? CAUSE_NO_SUCH_OBJECT
                  : texture->is_destroyed                            ? CAUSE_OBJECT_DESTROYED
                                                                     : CAUSE_OTHER_DEVICES_OBJECT;
    uint64_t key = evidence_key(cause, access, NULL);
    Finding *finding = new_finding(warp, access, lanes, cause, key);
    if (!finding)
        return;
    finding->facts.object.handle = handle;
    finding->facts.object.is_surface = use->is_surface;
    finding->facts.object.device = texture ? texture->device : 0;
    if (texture)
        finding_add_host(finding, ROLE_ALLOCATION, texture->made_by.stack, texture->made_by.name);
    else
        finding->detail = finding_text(finding, texture_last_refusal);
    if (cause == CAUSE_OBJECT_DESTROYED)
        finding_add_host(finding, ROLE_FREE, texture->destroyed_by.stack,
                         texture->destroyed_by.name);
    evidence_send(warp->block->run, key, finding);
}

static void blame_coordinates(Warp *warp, const TextureUse *use, const Op *access, uint32_t lane,
                              const Texture *surface, const int64_t at[3])
{
    const TextureLevel *level = surface->levels;
    Allocation *array = allocation_at(level->address);
    Region region = region_of_allocation(array);
    uint64_t key = evidence_key(CAUSE_SURFACE_OUTSIDE, access, &region);
    Finding *finding = new_finding(warp, access, 1U << lane, CAUSE_SURFACE_OUTSIDE, key);
    if (!finding)
        return;
    finding->facts.object.is_surface = true;
    finding->facts.object.is_layered = use->geometry.is_layered;
    finding->facts.object.texel_bytes = texel_bytes(surface->format);
    memcpy(finding->facts.object.at, at, sizeof finding->facts.object.at);
    memcpy(finding->facts.object.size, level->size, sizeof level->size);
    allocation_describe(array, 0, finding);
    evidence_send(warp->block->run, key, finding);
}

// A texture is not coherent with the writes of its own launch, however they are ordered.
static void judge_staleness(Warp *warp, const Op *load, LaneMask lanes)
{
    while (lanes) {
        uint32_t lane = first_lane(lanes);
        uint64_t address = access_address(warp, load, lane);
        Allocation *memory = allocation_at(address);
        lanes &= lanes - 1;
        if (!memory || memory->freed)
            continue;
        uint64_t offset = access_offset(memory, address), start = address - offset % PAGE_SIZE;
        const Page *page = page_at(warp->block->worker, memory, offset);
        const Site *writer = page_writer(page, offset % PAGE_SIZE, load->access.size);
        if (UNLIKELY(writer))
            blame_stale(warp, load, lane, CAUSE_FETCH_AFTER_WRITE, memory, offset, writer);
        else if (!page->has_writer)
            lanes &= LANES_WHERE(other, access_address(warp, load, other) - start >= PAGE_SIZE);
    }
}

// Reports the lanes whose operands are uninitialized, and returns the others.
static LaneMask unpoisoned_lanes(Warp *warp, const Op *op, const Op *access)
{
    const TextureUse *use = op->data;
    LaneMask lost = 0;
    FOR_LANES_IN (place, warp->taint.slots ? use->operands : 0) {
        LaneMask poisoned = taint_unwritten_lanes(warp, mailbox(place)) & warp->active;
        FOR_LANES_IN (lane, poisoned & ~lost)
            taint_report(warp, op, lane, taint_get(warp, mailbox(place), lane), USE_ADDRESS);
        taint_clear(warp, mailbox(place), poisoned);
        lost |= poisoned;
    }
    if (lost)
        drop(warp, access, lost);
    return warp->active & ~lost;
}

typedef void Server(Warp *warp, const Op *op, const Texture *texture, LaneMask lanes);

// `access` stands for the operation in findings, and its outputs are the result.
static void serve_by_object(Warp *warp, const Op *op, const Op *access, Server *serve)
{
    const TextureUse *use = op->data;
    for (LaneMask left = unpoisoned_lanes(warp, op, access); left;) {
        uint64_t handle = mailbox_wide(warp, TEXTURE_HANDLE, first_lane(left));
        LaneMask lanes =
            left & LANES_WHERE(lane, mailbox_wide(warp, TEXTURE_HANDLE, lane) == handle);
        const Texture *texture = texture_named(handle);
        if (texture && !texture->is_destroyed && texture->is_surface == use->is_surface &&
            texture->device == warp->block->run->launch->device)
            serve(warp, op, texture, lanes);
        else
            blame_object(warp, use, access, lanes);
        left &= ~lanes;
    }
}

// --- Fetches

static Words operands(const Warp *warp, const TextureUse *use, uint32_t place)
{
    return use->operands >> place & 1 ? warp->slots[mailbox(place)] : words_of(0);
}

static void take_numbers(Reals *numbers, Words words, bool are_whole)
{
    FOR_LANES (lane)
        numbers->lane[lane] =
            are_whole ? (double)(s32)words.lane[lane] : BIT_CAST(f32, words.lane[lane]);
}

static void take_sample(Sample *sample, const Warp *warp, const TextureUse *use)
{
    sample->geometry = use->geometry;
    sample->is_whole = use->is_whole;
    sample->gathers = use->gathers;
    sample->has_gradients = use->has_gradients;
    sample->has_level = use->operands >> TEXTURE_LEVEL & 1;
    sample->layers = operands(warp, use, TEXTURE_LAYER);
    take_numbers(&sample->levels, operands(warp, use, TEXTURE_LEVEL), use->is_whole);
    for (uint32_t axis = 0; axis < use->geometry.axes; axis++) {
        take_numbers(&sample->at[axis], operands(warp, use, TEXTURE_AT + axis), use->is_whole);
        sample->offsets[axis] = operands(warp, use, TEXTURE_OFFSETS + axis);
        for (uint32_t k = 0; use->has_gradients && k < 2; k++)
            take_numbers(&sample->gradients[k][axis],
                         operands(warp, use, TEXTURE_LEVEL + 3 * k + axis), false);
    }
}

// One of the four results of a fetch, as its texels come in.
typedef struct {
    Words values;
    Reals sums;
    LaneMask poisoned;
    Poison poisons[WARP_SIZE]; // of those lanes
} Result;

// Takes a channel of the texels that have just been loaded. `blends` is false for the first tap.
static void take_channel(Result *result, const Warp *warp, const TextureUse *use,
                         const Texture *texture, const Tap *tap, uint32_t channel, bool blends)
{
    uint32_t bits = 8 * texture->format.channel_bytes, shift = channel * bits % 32;
    Slot slot = mailbox(TEXTURE_TEXEL + channel * bits / 32);
    Words loaded = sampler_channel(texture, &warp->slots[slot], shift);
    Words values = words_of(use->is_whole ? 0 : sampler_border(texture, channel)), blended;
    words_blend(&values, &loaded, tap->inside);
    FOR_LANES (lane) {
        double share = tap->weights.lane[lane] * BIT_CAST(f32, values.lane[lane]);
        double before = blends ? result->sums.lane[lane] : 0;
        result->sums.lane[lane] = before + (tap->lanes & LANE_BITS.lane[lane] ? share : 0);
        blended.lane[lane] = BIT_CAST(u32, (f32)result->sums.lane[lane]);
    }
    words_blend(&result->values, blends ? &blended : &values, tap->lanes);

    FOR_LANES_IN (lane, taint_lanes(warp, slot) & tap->inside & ~result->poisoned) {
        Poison poison = taint_get(warp, slot, lane);
        result->poisons[lane] = (Poison){bits == 32 ? poison.bits : ALL_BITS, poison.origin};
        result->poisoned |= (LaneMask)((poison.bits >> shift & low_bits(bits)) != 0) << lane;
    }
    FOR_LANES_IN (lane, blends ? result->poisoned & tap->lanes : 0)
        result->poisons[lane] = poison_computed(result->poisons[lane]);
}

static void deliver(Result *result, Warp *warp, const TextureUse *use, Slot slot, LaneMask lanes)
{
    FOR_LANES_IN (lane, use->gives_halves ? lanes : 0)
        result->values.lane[lane] =
            narrow(BIT_CAST(f32, result->values.lane[lane]), FORMAT_f16, false);
    words_blend(&warp->slots[slot], &result->values, lanes);
    taint_clear(warp, slot, lanes);
    FOR_LANES_IN (lane, result->poisoned)
        taint_set(warp, slot, lane, result->poisons[lane]);
}

static void serve_fetch(Warp *warp, const Op *op, const Texture *texture, LaneMask lanes)
{
    const TextureUse *use = op->data;
    if (use->has_gradients && texture->is_anisotropic) {
        Finding *finding = finding_new_refusal(WAY_OUT_GPU, op->site);
        refusal_send(
            finding,
            "the kernel uses anisotropic filtering, which warpcheck does not support on the CPU");
        run_stop(warp->block->run, LAUNCH_ABANDONED);
        return;
    }
    Sample sample;
    Tap taps[MOST_TAPS];
    Result results[CHANNELS];
    sample.lanes = lanes;
    take_sample(&sample, warp, use);
    uint32_t count = sampler_taps(texture, &sample, taps);
    for (uint32_t i = 0; i < CHANNELS; i++) {
        results[i].values = words_of(0); // for a channel that the format lacks
        results[i].poisoned = 0;
    }

    const Op *load = op + 1 + __builtin_ctz(texel_bytes(texture->format));
    for (uint32_t index = 0; index < count; index++) {
        const Tap *tap = &taps[index];
        for (uint32_t i = 0; i < 2; i++)
            words_blend(&warp->slots[load->in[i]], &tap->address[i], tap->inside);
        judge_staleness(warp, load, tap->inside);
        warp_drive(warp, load, tap->inside);
        for (uint32_t channel = 0; channel < texture->format.channels; channel++)
            if (!use->gathers)
                take_channel(&results[channel], warp, use, texture, tap, channel, index > 0);
            else if (channel == use->channel)
                take_channel(&results[index], warp, use, texture, tap, channel, false);
    }
    for (uint32_t i = 0; i < CHANNELS; i++) {
        sampler_finish(texture, &results[i].values);
        deliver(&results[i], warp, use, mailbox(TEXTURE_TEXEL + i), lanes);
    }
}

const Op *run_fetch(Warp *warp, const Op *op)
{
    // The widest load has all four outputs.
    serve_by_object(warp, op, op + TEXEL_SIZES, serve_fetch);
    return op + 1 + TEXEL_SIZES;
}

// --- Surfaces

static void serve_surface(Warp *warp, const Op *op, const Texture *surface, LaneMask lanes)
{
    const TextureUse *use = op->data;
    const Op *access = op + 1;
    const TextureLevel *level = surface->levels;
    int64_t size = access->access.size;
    int64_t last[] = {((int64_t)level->pitch / size - 1) * size, level->size[1] - 1,
                      level->size[2] - 1};
    LaneMask reaching = 0, outside = 0;
    FOR_LANES_IN (lane, lanes) {
        int64_t at[3];
        bool is_inside = true;
        for (uint32_t axis = 0; axis < 3; axis++)
            at[axis] = (s32)operand(warp, use, TEXTURE_AT + axis, lane);
        at[0] *= use->counts_texels ? size : 1;
        at[2] += operand(warp, use, TEXTURE_LAYER, lane);
        for (uint32_t axis = 0; axis < 3; axis++) {
            if (use->boundary == BOUNDARY_CLAMP)
                at[axis] = MAX(0, MIN(at[axis], last[axis]));
            is_inside &= at[axis] >= 0 && at[axis] <= last[axis];
        }
        mailbox_set_wide(warp, TEXTURE_ADDRESS, lane, texture_address(level, at[0], at[1], at[2]));
        if (is_inside)
            reaching |= 1U << lane;
        else if (use->boundary == BOUNDARY_TRAP)
            blame_coordinates(warp, use, access, lane, surface, at);
        else
            outside |= 1U << lane;
    }
    give_zeros(warp, access, outside, (Poison){0});
    warp_drive(warp, access, reaching);
}

const Op *run_surface_access(Warp *warp, const Op *op)
{
    serve_by_object(warp, op, op + 1, serve_surface);
    return op + 2;
}

// --- Queries

static Word answer(const Texture *texture, TextureQuery query, uint32_t level)
{
    static const Word edges[] = {
        [EDGE_WRAP] = 0, [EDGE_MIRROR] = 1, [EDGE_CLAMP] = 3, [EDGE_BORDER] = 4};
    const uint32_t *size = texture->levels[MIN(level, arrlenu(texture->levels) - 1)].size;
    switch (query) {
    case QUERY_WIDTH:
    case QUERY_HEIGHT:
    case QUERY_DEPTH:
        return query < texture->axes ? size[query] : 1;
    case QUERY_LAYERS:
        return texture->is_layered ? size[2] / (texture->is_cube ? CUBE_FACES : 1) : 0;
    case QUERY_LEVELS:
        return texture->is_mipmapped ? (Word)arrlen(texture->levels) : 0;
    case QUERY_SAMPLES:
        return 0;
    case QUERY_NORMALIZED:
        return texture->is_normalized;
    case QUERY_FILTER:
        return texture->filters;
    default:
        return edges[texture->edges[query - QUERY_EDGE]];
    }
}

static void serve_query(Warp *warp, const Op *op, const Texture *texture, LaneMask lanes)
{
    const TextureUse *use = op->data;
    FOR_LANES_IN (lane, lanes)
        warp->slots[op->out[0]].lane[lane] =
            answer(texture, use->query, operand(warp, use, TEXTURE_LEVEL, lane));
}

const Op *run_texture_query(Warp *warp, const Op *op)
{
    serve_by_object(warp, op, op, serve_query);
    return op + 1;
}
