// The lanes are served in groups: the first that is left, and all that name the same object.
#include "cpu/texture.h"

#include "cpu/access.h"
#include "cpu/page.h"
#include "cpu/scalar.h"
#include "cpu/taint.h"
#include "finding/channel.h"

enum { CHANNELS = 4 };

// An operand that the instruction does not have is 0.
static Word operand(const Warp *warp, const TextureUse *use, uint32_t place, uint32_t lane)
{
    return use->operands >> place & 1 ? warp->slots[mailbox(place)].lane[lane] : 0;
}

static uint64_t handle_of(const Warp *warp, uint32_t lane)
{
    return join_words(warp->slots[mailbox(TEXTURE_HANDLE)].lane[lane],
                      warp->slots[mailbox(TEXTURE_HANDLE + 1)].lane[lane]);
}

static void set_address(Warp *warp, uint32_t lane, uint64_t address)
{
    for (uint32_t i = 0; i < 2; i++)
        warp->slots[mailbox(TEXTURE_ADDRESS + i)].lane[lane] = word_of(address, i);
}

static void run_for(Warp *warp, const Op *access, LaneMask lanes)
{
    if (!lanes)
        return;
    LaneMask active = warp->active;
    bool converged = warp->converged;
    warp->converged &= lanes == active;
    warp->active = lanes;
    for (uint32_t i = 0; i < 2; i++)
        taint_clear(warp, access->in[i], lanes);
    if (warp->taint.slots)
        taint_step(warp, access);
    else
        access->run(warp, access);
    warp->active = active;
    warp->converged = converged;
}

static void give_zeros(Warp *warp, const Op *op, LaneMask lanes, Flaw flaw)
{
    Words zeros = {0};
    for (int i = 0; i < op->outputs; i++) {
        words_blend(&warp->slots[op->out[i]], &zeros, lanes);
        taint_fill(warp, op->out[i], lanes, flaw);
    }
}

// --- Mistakes

// Gives up an access that has been reported.
static void drop(Warp *warp, const Op *access, LaneMask lanes)
{
    CpuRun *run = warp->block->run;
    give_zeros(warp, access, lanes, FLAW_EXCUSED);
    run->has_bad_accesses = true;
    if (access->kind == OP_STORE || access->kind == OP_ATOMIC)
        run->lost_writes = true;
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
    uint64_t handle = handle_of(warp, first_lane(lanes));
    const Texture *texture = texture_named(handle);
    bool is_stale = texture && texture->is_surface == use->is_surface;
    Cause cause = is_stale ? CAUSE_OBJECT_DESTROYED : CAUSE_NO_SUCH_OBJECT;
    uint64_t key = evidence_key(cause, access, NULL);
    Finding *finding = new_finding(warp, access, lanes, cause, key);
    if (!finding)
        return;
    finding->facts.object.handle = handle;
    finding->facts.object.is_surface = use->is_surface;
    if (texture)
        finding_add_host(finding, ROLE_ALLOCATION, texture->made_by.stack, texture->made_by.name);
    else
        finding->detail = finding_text(finding, texture_last_refusal);
    if (is_stale)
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
    Worker *worker = warp->block->worker;
    FOR_LANES_IN (lane, lanes) {
        uint64_t address = access_address(warp, load, lane);
        Allocation *memory = allocation_at(address);
        if (!memory || memory->freed)
            continue;
        uint64_t offset = access_offset(memory, address);
        const Site *writer =
            page_writer(page_at(worker, memory, offset), offset % PAGE_SIZE, load->access.size);
        if (LIKELY(!writer))
            continue;
        Region region = region_of_allocation(memory);
        uint64_t key = evidence_key(CAUSE_FETCH_AFTER_WRITE, load, &region);
        if (!evidence_is_new(worker, key, 1))
            continue;
        Finding *finding = finding_new(CAUSE_FETCH_AFTER_WRITE);
        evidence_add_lane(finding, ROLE_READ, warp, load, lane);
        finding_add_site(finding, ROLE_WRITE, writer);
        allocation_describe(memory, (int64_t)offset, finding);
        evidence_send(worker->run, key, finding);
    }
}

// Reports the lanes whose operands are unwritten, and returns the others.
static LaneMask sound_lanes(Warp *warp, const Op *op, const Op *access)
{
    const TextureUse *use = op->data;
    LaneMask lost = 0;
    FOR_LANES_IN (place, warp->taint.slots ? use->operands : 0) {
        LaneMask flawed = taint_lanes(warp, mailbox(place)) & warp->active;
        FOR_LANES_IN (lane, flawed & ~lost)
            taint_report(warp, op, lane, taint_get(warp, mailbox(place), lane), USE_ADDRESS);
        taint_clear(warp, mailbox(place), flawed);
        lost |= flawed;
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
    for (LaneMask left = sound_lanes(warp, op, access); left;) {
        uint64_t handle = handle_of(warp, first_lane(left));
        LaneMask lanes = left & LANES_WHERE(lane, handle_of(warp, lane) == handle);
        const Texture *texture = texture_named(handle);
        if (texture && !texture->is_destroyed && texture->is_surface == use->is_surface)
            serve(warp, op, texture, lanes);
        else
            blame_object(warp, use, access, lanes);
        left &= ~lanes;
    }
}

// --- Fetches

// One lane's fetch, as its texels come in.
typedef struct {
    uint32_t count;
    Tap taps[MOST_TAPS];
    Word results[CHANNELS];
    double sums[CHANNELS];
    Flaw flaws[CHANNELS];
} Fetch;

static double number(const Warp *warp, const TextureUse *use, uint32_t place, uint32_t lane)
{
    Word word = operand(warp, use, place, lane);
    return use->is_whole ? (double)(s32)word : BIT_CAST(f32, word);
}

static void plan(Fetch *fetch, const Warp *warp, const TextureUse *use, const Texture *texture,
                 uint32_t lane)
{
    Sample sample = {.geometry = use->geometry,
                     .is_whole = use->is_whole,
                     .gathers = use->gathers,
                     .has_gradients = use->has_gradients,
                     .layer = operand(warp, use, TEXTURE_LAYER, lane),
                     .level = number(warp, use, TEXTURE_LEVEL, lane)};
    for (uint32_t axis = 0; axis < use->geometry.axes; axis++) {
        sample.at[axis] = number(warp, use, TEXTURE_AT + axis, lane);
        sample.offsets[axis] = (s32)operand(warp, use, TEXTURE_OFFSETS + axis, lane);
        for (uint32_t k = 0; use->has_gradients && k < 2; k++)
            sample.gradients[k][axis] =
                BIT_CAST(f32, operand(warp, use, TEXTURE_LEVEL + 3 * k + axis, lane));
    }
    fetch->count = sampler_taps(texture, &sample, fetch->taps);
    for (uint32_t channel = 0; channel < CHANNELS; channel++) {
        fetch->results[channel] = sampler_absent(texture, use->gathers ? use->channel : channel);
        fetch->sums[channel] = 0;
        fetch->flaws[channel] = (Flaw){0};
    }
}

// A channel of the texel that has just been loaded.
static Word channel_loaded(const Warp *warp, const Texture *texture, uint32_t channel,
                           uint32_t lane, Flaw *flaw)
{
    uint32_t bits = 8 * texture->format.channel_bytes, shift = channel * bits % 32;
    Slot slot = mailbox(TEXTURE_TEXEL + channel * bits / 32);
    Flaw found = taint_get(warp, slot, lane);
    if (UNLIKELY(found.bits >> shift & low_bits(bits)) && !flaw->bits)
        *flaw = (Flaw){bits == 32 ? found.bits : ALL_BITS, found.origin};
    return sampler_channel(texture, warp->slots[slot].lane[lane] >> shift);
}

static void take_tap(Fetch *fetch, uint32_t index, const Warp *warp, const TextureUse *use,
                     const Texture *texture, uint32_t lane)
{
    const Tap *tap = &fetch->taps[index];
    for (uint32_t channel = 0; channel < texture->format.channels; channel++) {
        if (use->gathers && channel != use->channel)
            continue;
        uint32_t to = use->gathers ? index : channel;
        Word value = tap->address ? channel_loaded(warp, texture, channel, lane, &fetch->flaws[to])
                                  : sampler_border(texture, channel);
        fetch->results[to] = value;
        if (fetch->count == 1 || use->gathers)
            continue;
        fetch->sums[to] += tap->weight * BIT_CAST(f32, value);
        fetch->results[to] = BIT_CAST(u32, (f32)fetch->sums[to]);
        fetch->flaws[to] = flaw_computed(fetch->flaws[to]);
    }
}

static void deliver(const Fetch *fetch, Warp *warp, const TextureUse *use, uint32_t lane)
{
    for (uint32_t i = 0; i < CHANNELS; i++) {
        Word value = fetch->results[i];
        warp->slots[mailbox(TEXTURE_TEXEL + i)].lane[lane] =
            use->gives_halves ? narrow(BIT_CAST(f32, value), FORMAT_f16, false) : value;
        if (fetch->flaws[i].bits || warp->taint.slots)
            taint_set(warp, mailbox(TEXTURE_TEXEL + i), lane, fetch->flaws[i]);
    }
}

static void serve_fetch(Warp *warp, const Op *op, const Texture *texture, LaneMask lanes)
{
    const TextureUse *use = op->data;
    if (use->has_gradients && texture->is_anisotropic) {
        Finding *finding = finding_new(CAUSE_UNSUPPORTED);
        finding_add_site(finding, ROLE_READ, op->site);
        channel_refuse(
            finding,
            "the kernel uses anisotropic filtering, which warpcheck does not support on the CPU");
    }
    Fetch fetches[WARP_SIZE];
    uint32_t most = 0;
    FOR_LANES_IN (lane, lanes) {
        plan(&fetches[lane], warp, use, texture, lane);
        most = MAX(most, fetches[lane].count);
    }
    const Op *load = op + 1 + __builtin_ctz(texel_bytes(texture->format));
    for (uint32_t index = 0; index < most; index++) {
        LaneMask taking = 0, loading = 0;
        FOR_LANES_IN (lane, lanes) {
            uint64_t address = index < fetches[lane].count ? fetches[lane].taps[index].address : 0;
            taking |= (LaneMask)(index < fetches[lane].count) << lane;
            loading |= (LaneMask)(address != 0) << lane;
            set_address(warp, lane, address);
        }
        judge_staleness(warp, load, loading);
        run_for(warp, load, loading);
        FOR_LANES_IN (lane, taking)
            take_tap(&fetches[lane], index, warp, use, texture, lane);
    }
    FOR_LANES_IN (lane, lanes)
        deliver(&fetches[lane], warp, use, lane);
}

const Op *run_fetch(Warp *warp, const Op *op)
{
    serve_by_object(warp, op, op + TEXEL_SIZES,
                    serve_fetch); // the widest load has all four outputs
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
        set_address(warp, lane, texture_address(level, at[0], at[1], at[2]));
        if (is_inside)
            reaching |= 1U << lane;
        else if (use->boundary == BOUNDARY_TRAP)
            blame_coordinates(warp, use, access, lane, surface, at);
        else
            outside |= 1U << lane;
    }
    give_zeros(warp, access, outside, (Flaw){0});
    run_for(warp, access, reaching);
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
