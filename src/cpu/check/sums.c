// The other orders are legal ones: blocks run in any order, and so do a block's warps between two
// barriers. A kernel whose threads wait for each other may fix the order by itself.
#include "cpu/check/sums.h"

#include "cpu/isa/compute.h"
#include "cpu/isa/scalar.h"
#include "finding/channel.h"

enum {
    SUMS_PER_SPACE = 32, // in global memory, and in shared memory
    MOST_TERMS = 1 << 20,
    OTHER_ORDERS = 4,
};

// The terms that one warp adds in one operation.
typedef struct {
    uint64_t ranks[3]; // in the order that is being tried
    uint64_t barriers;
    uint32_t block, warp, first, count;
} Batch;

typedef struct {
    const char *opcode;
    Format format; // if it is narrower than a float
    uint32_t digits;
} Addition;

typedef struct {
    _Atomic uint64_t place; // 0 while it is free
    const Op *op;
    Region region;
    uint64_t offset;
    uint64_t first, latest; // the bits of its value
    bool is_closed, has_more_terms;
    uint64_t *terms; // stb_ds arrays
    Batch *batches;
} Sum;

struct Sums {
    Sum at[2 * SUMS_PER_SPACE];
};

static const Addition *addition_of(const Op *op)
{
    static const Addition additions[] = {
        {"atom.add.f32", .digits = 9},
        {"atom.add.noftz.f32", .digits = 9},
        {"atom.add.f64", .digits = 17},
        {"atom.add.noftz.f16", {5, 10, true, false}, 5},
        {"atom.add.noftz.bf16", {8, 7, true, false}, 4},
        {"atom.add.noftz.f16x2", {5, 10, true, false}, 5},
        {"atom.add.noftz.bf16x2", {8, 7, true, false}, 4},
    };
    for (size_t i = 0; op->kind == OP_ATOMIC && i < COUNT_OF(additions); i++)
        if (op->update == atomic_function_of(*opcode_named(additions[i].opcode)))
            return &additions[i];
    return NULL;
}

Sums *sums_begin(const CpuRun *run)
{
    const Kernel *kernel = run->kernel;
    if (run->launch->is_unchecked || kernel->polls || kernel->history->has_sought_sums)
        return NULL;
    kernel->history->has_sought_sums = true;
    FOR_EACH (op, kernel->accesses)
        if (addition_of(*op))
            return NEW(Sums);
    return NULL;
}

// --- Keeping the terms

static void add_term(Sum *sum, const Warp *warp, uint64_t term)
{
    const Block *block = warp->block;
    Batch batch = {.barriers = block->barriers_passed,
                   block->id,
                   warp->index,
                   (uint32_t)arrlen(sum->terms),
                   0};
    const Batch *last = sum->batches ? &arrlast(sum->batches) : NULL;
    if (!last || last->block != batch.block || last->warp != batch.warp ||
        last->barriers != batch.barriers)
        arrput(sum->batches, batch);
    arrlast(sum->batches).count++;
    arrput(sum->terms, term);
    sum->latest = sum->op->update(sum->latest, term, 0);
    sum->is_closed = sum->has_more_terms = arrlen(sum->terms) == MOST_TERMS;
}

void sums_observe(const Warp *warp, const Op *op, const MemoryWindow *window,
                  const LaneOffsets *where)
{
    bool is_shared = !window->region.allocation;
    uint64_t base = window_region_address(window) + window->start;
    uint32_t size = op->access.size, seen = 0;
    FOR_LANES_IN (lane, op->access.element.is_float ? where->lanes : 0) {
        Word offset = where->offsets.lane[lane];
        uint64_t place = hash_mix(base + offset, is_shared ? warp->block->id : 0) | 1, none = 0;
        uint32_t slot = place / 2 % SUMS_PER_SPACE;
        Sum *sum = &warp->block->run->sums->at[is_shared * SUMS_PER_SPACE + slot];
        if (sum->place != place &&
            (sum->place || !atomic_compare_exchange_strong(&sum->place, &none, place)))
            continue;
        uint64_t value = 0;
        memcpy(&value, window->data + offset, size);
        if (!sum->op)
            *sum = (Sum){place, op, window->region, window->start + offset, value, .latest = value};
        // Anything else that changes it ends the sum. This operation's own terms are not there yet.
        sum->is_closed |=
            op->update != sum->op->update || (!(seen >> slot & 1) && value != sum->latest);
        seen |= 1U << slot;
        Word high = size > sizeof(Word) ? warp->slots[op->in[3]].lane[lane] : 0;
        if (!sum->is_closed)
            add_term(sum, warp,
                     join_words(warp->slots[op->in[2]].lane[lane], high) & low_bits(8 * size));
    }
}

// --- Adding them again

static int compare_batches(const void *first, const void *second)
{
    const Batch *a = first, *b = second;
    for (size_t i = 0; i < COUNT_OF(a->ranks); i++)
        if (a->ranks[i] != b->ranks[i])
            return a->ranks[i] > b->ranks[i] ? 1 : -1;
    return (a->first > b->first) - (a->first < b->first);
}

// Order 0 is forwards, order 1 backwards, and the rest are shuffled.
static uint64_t rank_in(uint32_t order, uint64_t number)
{
    return order == 0 ? number : order == 1 ? ~number : hash_mix(hash_mix(0, order), number);
}

static double sum_in(Sum *sum, uint32_t order)
{
    FOR_EACH (batch, sum->batches) {
        batch->ranks[0] = rank_in(order, batch->block);
        batch->ranks[1] = batch->barriers;
        batch->ranks[2] = rank_in(order, join_words(batch->warp, batch->block));
    }
    qsort(sum->batches, arrlenu(sum->batches), sizeof(Batch), compare_batches);
    uint64_t bits = sum->first;
    FOR_EACH (batch, sum->batches)
        for (uint32_t i = batch->first; i < batch->first + batch->count; i++)
            bits = sum->op->update(bits, sum->terms[i], 0);
    Format format = addition_of(sum->op)->format;
    return format.exponent_bits                  ? widen(bits & UINT16_MAX, format)
           : sum->op->access.size == sizeof(f64) ? BIT_CAST(f64, bits)
                                                 : BIT_CAST(f32, (Word)bits);
}

// False if all orders agree.
static bool remark_on(const CpuRun *run, Sum *sum)
{
    if (arrlen(sum->batches) < 2 || !addition_of(sum->op))
        return false;
    double lowest = sum_in(sum, 0), highest = lowest;
    for (uint32_t order = 1; order <= OTHER_ORDERS; order++) {
        double result = sum_in(sum, order);
        lowest = fmin(lowest, result);
        highest = fmax(highest, result);
    }
    if (!(highest > lowest && isfinite(highest - lowest)))
        return false;
    uint64_t key = evidence_key(CAUSE_SUM_IN_ANY_ORDER, sum->op, NULL);
    if (!channel_is_new(key, 1))
        return true;
    Finding *finding = finding_new(CAUSE_SUM_IN_ANY_ORDER);
    evidence_add_thread(finding, ROLE_ATOMIC, run, sum->op, 0, 0)->has_thread = false;
    region_describe(&sum->region, (int64_t)sum->offset, finding);
    finding->facts.sum = (typeof(finding->facts.sum)){
        lowest, highest, arrlenu(sum->terms), addition_of(sum->op)->digits, sum->has_more_terms};
    evidence_send(run, key, finding);
    return true;
}

void sums_end(CpuRun *run)
{
    bool is_done = run->state != LAUNCH_FINISHED || run->has_findings;
    for (Sum *sum = run->sums->at; sum < run->sums->at + COUNT_OF(run->sums->at); sum++) {
        is_done = is_done || remark_on(run, sum);
        arrfree(sum->terms);
        arrfree(sum->batches);
    }
    free(run->sums);
}
