// Loads, stores and atomics on a window of memory.
#include "cpu/check/not_finite.h"
#include "cpu/check/sums.h"
#include "cpu/isa/compute.h"
#include "cpu/isa/scalar.h"
#include "cpu/memory/window.h"

static uint32_t words_of_access(const Op *op)
{
    return (op->access.size + 3U) / 4;
}

// The bytes of its first word that an access covers, as in a word's state.
static uint8_t bytes_of(uint64_t offset, uint32_t size)
{
    return (uint8_t)(low_bits(MIN(size, 4)) << offset % 4);
}

// --- Initialization

// A replay's global memory counts as written, whatever is stored to it.
static bool keeps_states(const MemoryWindow *window)
{
    return window->written->states;
}

static uint8_t *states_of(const MemoryWindow *window)
{
    return window->written->states + window->start / 4;
}

static LaneMask lanes_unwritten(const MemoryWindow *window, const LaneOffsets *where, uint32_t size,
                                uint32_t word)
{
    const uint8_t *states = states_of(window) + word;
    if (where->is_line && size == sizeof(Word))
        return line_lacking(states + where->line / 4, WORD_WRITTEN, where->lanes);
    LaneMask lanes = 0;
    FOR_LANES_IN (lane, where->lanes) {
        Word offset = where->offsets.lane[lane];
        lanes |= (LaneMask)((~states[offset / 4] & bytes_of(offset, size)) != 0) << lane;
    }
    return lanes;
}

// The poison of up to one word at `offset`.
static Poison poison_at(Warp *warp, const Op *op, uint32_t lane, const MemoryWindow *window,
                        uint64_t offset)
{
    const Written *written = window->written;
    offset += window->start;
    uint8_t state = written->states[offset / 4];
    uint32_t unwritten = (~state & bytes_of(offset, op->access.size)) >> offset % 4;
    Poison poison = {0};
    FOR_LANES_IN (byte, unwritten)
        poison.bits |= 0xffU << 8 * byte;
    if (written->origins)
        poison.origin =
            written->origins[offset / 4] | (state & WORD_COMPUTED ? ORIGIN_COMPUTED : 0);
    if (poison.origin & ORIGIN_NOT_FINITE && !(state & WORD_COMPUTED))
        poison.origin = ORIGIN_NONE; // it was there before the word's other bytes were stored
    if (!unwritten || (!(poison.origin & ORIGIN_NOT_FINITE) && written_is_excused(written)))
        return (Poison){poison.bits, POISON_EXCUSED.origin};
    return taint_from_memory(warp, op, lane, poison, &window->region, offset);
}

// A copied byte counts as initialized if any of its bits is, as after setting a bit field.
static void record(Warp *warp, const Op *op, const MemoryWindow *window, uint64_t offset,
                   Poison poison)
{
    uint32_t size = op->access.size;
    offset += window->start;
    if (poison.origin & ORIGIN_WRAPPED) // memory has no room for how far it has wrapped
        poison = (Poison){0};
    if (poison.bits && poison.origin & ORIGIN_NOT_FINITE && window->region.allocation)
        poison.origin = not_finite_moves_on(warp, op, ROLE_WRITE, poison.origin);
    bool is_computed = poison.origin & ORIGIN_COMPUTED;
    uint32_t unwritten = 0;
    for (uint32_t byte = 0; poison.bits && byte < MIN(size, 4); byte++) {
        uint8_t bits = (uint8_t)(poison.bits >> 8 * byte);
        unwritten |= (uint32_t)(is_computed ? bits != 0 : bits == 0xff) << byte;
    }
    written_store(window->written, offset / 4, bytes_of(offset, size),
                  (uint8_t)(unwritten << offset % 4), is_computed,
                  poison.origin & ~ORIGIN_COMPUTED);
}

// An unoptimized build stores an unset variable only where the source does.
static Poison poison_stored(Warp *warp, const Op *op, uint32_t lane, Slot slot)
{
    Poison poison = taint_get(warp, slot, lane);
    if (poison.bits == ALL_BITS && !poison.origin && op->access.size == op->access.element.bytes &&
        warp->block->kernel->function->module->debug)
        poison.origin = ORIGIN_COMPUTED;
    return taint_from_variable(warp, op, lane, poison);
}

static void record_stores(Warp *warp, const Op *op, const MemoryWindow *window,
                          const LaneOffsets *where, uint32_t word)
{
    Slot slot = op->in[FIRST_VALUE + word];
    LaneMask poisoned = taint_lanes(warp, slot) & where->lanes;
    if (window_is_all_written(window) && (!poisoned || !keeps_states(window)))
        return;
    uint8_t *states = states_of(window) + word;
    if (!poisoned && is_line_of_words(where, op)) {
        line_fill(states + where->line / 4, WORD_WRITTEN, where->lanes);
        return;
    }
    if (!poisoned && op->access.size < sizeof(Word) && whole_words_covered(where, op)) {
        memset(states + where->offsets.lane[first_lane(where->lanes)] / 4, WORD_WRITTEN,
               whole_words_covered(where, op));
        return;
    }
    FOR_LANES_IN (lane, where->lanes) {
        Word offset = where->offsets.lane[lane];
        if (op->access.size >= 4 && !(poisoned >> lane & 1))
            states[offset / 4] = WORD_WRITTEN;
        else if (!(poisoned >> lane & 1) && !(states[offset / 4] & WORD_COMPUTED))
            states[offset / 4] |= bytes_of(offset, op->access.size);
        else
            record(warp, op, window, offset + 4 * word, poison_stored(warp, op, lane, slot));
    }
}

// --- Loads and stores

// Loads the words that hold the lanes' bytes or halves, and cuts those out.
static void load_narrow(Words *result, const MemoryWindow *window, const LaneOffsets *where,
                        uint32_t size)
{
    Words offsets, words = {0};
    FOR_PARTS (i)
        offsets.part[i] = where->offsets.part[i] & ~3U;
    if (!words_pick(&words, window->data, window->size, &offsets, 0, where->lanes))
        words_gather(&words, window->data, &offsets, where->lanes);
    FOR_PARTS (i)
        words.part[i] = words.part[i] >> where->offsets.part[i] % 4 * 8 & (Word)low_bits(8 * size);
    words_blend(result, &words, where->lanes);
}

static void load_word(Words *result, const MemoryWindow *window, const LaneOffsets *where,
                      uint32_t size, uint32_t word)
{
    const uint8_t *data = window->data + 4ULL * word;
    if (size < sizeof(Word) && window->size % sizeof(Word) == 0)
        load_narrow(result, window, where, size);
    else if (size == 1)
        FOR_LANES_IN (lane, where->lanes)
            result->lane[lane] = data[where->offsets.lane[lane]];
    else if (size == 2)
        FOR_LANES_IN (lane, where->lanes)
            result->lane[lane] = *(const uint16_t *)(data + where->offsets.lane[lane]);
    else if (size == sizeof(Word) && where->is_line)
        line_load(result, (const Word *)(data + where->line), where->lanes);
    else if (!words_pick(result, data, window->size - 4 * word, &where->offsets, 0, where->lanes))
        words_gather(result, data, &where->offsets, where->lanes);
}

// A whole warp's line of vectors. With a constant `count`, the compiler makes shuffles of these.
ALWAYS_INLINE void load_vectors(Warp *warp, const Op *op, const Word *line, uint32_t count)
{
    Words words[MAX_OUTPUTS];
    FOR_LANES (lane)
        for (uint32_t word = 0; word < count; word++)
            words[word].lane[lane] = line[(size_t)lane * count + word];
    for (uint32_t word = 0; word < count; word++)
        words_copy(&warp->slots[op->out[word]], &words[word]);
}

// Returns the lanes that altered memory.
ALWAYS_INLINE LaneMask store_vectors(const Warp *warp, const Op *op, Word *line, uint32_t count)
{
    Words words[MAX_OUTPUTS], changes = {0};
    for (uint32_t word = 0; word < count; word++)
        words_copy(&words[word], &warp->slots[op->in[FIRST_VALUE + word]]);
    FOR_LANES (lane)
        for (uint32_t word = 0; word < count; word++) {
            changes.lane[lane] |= line[(size_t)lane * count + word] ^ words[word].lane[lane];
            line[(size_t)lane * count + word] = words[word].lane[lane];
        }
    return lanes_set(&changes);
}

static bool is_line_of_vectors(const LaneOffsets *where, const Op *op)
{
    return where->is_line && where->lanes == ALL_LANES && op->access.size > sizeof(Word);
}

void window_load_any(Warp *warp, const Op *op, const MemoryWindow *window, const LaneOffsets *where)
{
    if (!is_line_of_vectors(where, op))
        for (uint32_t word = 0; word < words_of_access(op); word++)
            load_word(&warp->slots[op->out[word]], window, where, op->access.size, word);
    else if (words_of_access(op) == 2)
        load_vectors(warp, op, (const Word *)(window->data + where->line), 2);
    else
        load_vectors(warp, op, (const Word *)(window->data + where->line), 4);

    for (uint32_t word = 0; !window_is_all_written(window) && word < words_of_access(op); word++)
        FOR_LANES_IN (lane, lanes_unwritten(window, where, op->access.size, word))
            taint_set(warp, op->out[word], lane,
                      poison_at(warp, op, lane, window, where->offsets.lane[lane] + 4ULL * word));
}

#define SCATTER(Type)                                                                              \
    FOR_LANES_IN (lane, lanes) {                                                                   \
        Type *cell = (void *)(data + where->offsets.lane[lane]), value = (Type)values->lane[lane]; \
        altered |= -(LaneMask)(*cell != value) & LANE_BITS.lane[lane];                             \
        *cell = value;                                                                             \
    }

// Returns the lanes that altered memory.
static LaneMask scatter(uint8_t *data, const LaneOffsets *where, uint32_t size, const Words *values)
{
    LaneMask lanes = where->lanes, altered = 0;
    if (size == sizeof(Word) && where->is_line) {
        altered = line_store((Word *)(data + where->line), values, where->lanes);
    } else if (size == 1) {
        SCATTER(uint8_t)
    } else if (size == 2) {
        SCATTER(uint16_t)
    } else {
        SCATTER(Word)
    }
    return altered;
}

static Effect store(Warp *warp, const Op *op, const MemoryWindow *window, const LaneOffsets *where)
{
    Effect effect = {.wrote = where->lanes};
    bool is_whole = is_line_of_vectors(where, op) && !op->access.is_awaited;
    if (is_whole) {
        Word *line = (Word *)(window->data + where->line);
        effect.altered = words_of_access(op) == 2 ? store_vectors(warp, op, line, 2)
                                                  : store_vectors(warp, op, line, 4);
    }
    for (uint32_t word = 0; word < words_of_access(op); word++) {
        if (UNLIKELY(op->access.is_awaited))
            load_word(&warp->results[word], window, where, op->access.size, word);
        if (!is_whole)
            effect.altered |= scatter(window->data + 4ULL * word, where, op->access.size,
                                      &warp->slots[op->in[FIRST_VALUE + word]]);
        record_stores(warp, op, window, where, word);
    }
    return effect;
}

// --- Atomics

static uint64_t operand_of(const Warp *warp, const Op *op, uint32_t index, uint32_t lane)
{
    const Slot *in = op->in + FIRST_VALUE + (size_t)index * words_of_access(op);
    if (in >= op->in + op->inputs)
        return 0;
    Word high = op->access.size == 8 ? warp->slots[in[1]].lane[lane] : 0;
    return join_words(warp->slots[in[0]].lane[lane], high) & low_bits(8 * op->access.size);
}

// Host code may use its own atomics on memory that it can reach.
#define UPDATE(Type)                                                         \
    ({                                                                       \
        Type *cell = (void *)address;                                        \
        Type old = *cell;                                                    \
        if (is_contended)                                                    \
            while (!atomic_compare_exchange_weak((_Atomic Type *)cell, &old, \
                                                 (Type)update(old, b, c)))   \
                ;                                                            \
        else                                                                 \
            *cell = (Type)update(old, b, c);                                 \
        *altered = *cell != old;                                             \
        old;                                                                 \
    })

static uint64_t update_cell(uint8_t *address, const Op *op, bool is_contended, uint64_t b,
                            uint64_t c, bool *altered)
{
    AtomicFunction *update = op->update;
    return op->access.size == 4   ? UPDATE(uint32_t)
           : op->access.size == 8 ? UPDATE(uint64_t)
                                  : UPDATE(uint16_t);
}

// An exchange, or a compare-and-swap whose guess is in the mailbox. Returns whether it wrote.
__attribute__((target("cx16"))) static bool swap_16_bytes(Warp *warp, const Op *op, uint32_t lane,
                                                          u128 *cell, u128 *old, bool *altered)
{
    bool compares = op->update == atomic_compare_and_swap;
    u128 guess = 0, value = 0;
    for (uint32_t word = 0; word < words_of_access(op); word++) {
        guess |= (u128)warp->slots[mailbox(word)].lane[lane] << 32 * word;
        value |= (u128)warp->slots[op->in[FIRST_VALUE + word]].lane[lane] << 32 * word;
    }
    while ((*old = __sync_val_compare_and_swap(cell, guess, value)) != guess && !compares)
        guess = *old;
    *altered = *old == guess && *old != value;
    return *old == guess;
}

static void update_poison(Warp *warp, const Op *op, const MemoryWindow *window, Word offset,
                          uint32_t lane)
{
    for (uint32_t word = 0; word < words_of_access(op); word++) {
        if (warp->block->run->replay) { // its memory has no states, and no poison gets this far
            taint_clear(warp, op->out[word], 1U << lane);
            continue;
        }
        Poison old = poison_at(warp, op, lane, window, offset + 4ULL * word);
        Poison fresh = taint_from_variable(
            warp, op, lane, taint_get(warp, op->in[op->inputs - words_of_access(op) + word], lane));
        bool is_old_worse = old.bits && !(old.origin & ORIGIN_NOT_FINITE && fresh.bits);
        if (!op->access.assigns)
            fresh = poison_computed(is_old_worse ? old : fresh);
        record(warp, op, window, offset + 4ULL * word, fresh);
        taint_set(warp, op->out[word], lane, old);
    }
}

// The usual case: nothing is poisoned. `update` is a constant where it is common.
#define UPDATE_EACH(Type, update)                                                         \
    FOR_LANES_IN (lane, where->lanes) {                                                   \
        bool is_wide = sizeof(Type) > sizeof(Word);                                       \
        Type *cell = (void *)(data + where->offsets.lane[lane]), old = *cell,             \
             b = (Type)join_words(in[0]->lane[lane], in[1]->lane[lane]),                  \
             c UNUSED = (Type)join_words(in[1 + is_wide]->lane[lane], in[3]->lane[lane]), \
             value = (Type)(update);                                                      \
        *cell = value;                                                                    \
        effect.altered |= (LaneMask)(value != old) << lane;                               \
        effect.wrote &= ~((LaneMask)(compares && old != b) << lane);                      \
        out[is_wide]->lane[lane] = (Word)((uint64_t)old >> 32);                           \
        out[0]->lane[lane] = (Word)old;                                                   \
    }

// Counters and histograms.
static LaneMask add_words(uint8_t *data, const LaneOffsets *where, const Words *terms, Words *olds)
{
    LaneMask altered = lanes_set(terms) & where->lanes;
    FOR_LANES_IN (lane, where->lanes) {
        Word *cell = (Word *)(data + where->offsets.lane[lane]), old = *cell;
        *cell = old + terms->lane[lane];
        olds->lane[lane] = old;
    }
    return altered;
}

// Inlined, its loops would spill registers.
__attribute__((noinline)) static Effect update_plainly(Warp *warp, const Op *op, uint8_t *data,
                                                       const LaneOffsets *where)
{
    const Words *in[MAX_INPUTS - FIRST_VALUE];
    for (int i = FIRST_VALUE; i < MAX_INPUTS; i++)
        in[i - FIRST_VALUE] = &warp->slots[op->in[i]];
    Words *out[] = {&warp->slots[op->out[0]], &warp->slots[op->out[1]]};
    AtomicFunction *function = op->update;
    bool compares = function == atomic_compare_and_swap;
    Effect effect = {where->lanes, 0};
    if (op->access.size > sizeof(Word) && compares)
        UPDATE_EACH(uint64_t, old == b ? c : old)
    else if (op->access.size > sizeof(Word))
        UPDATE_EACH(uint64_t, function(old, b, c))
    else if (function == atomic_add)
        effect.altered = add_words(data, where, in[0], out[0]);
    else
        UPDATE_EACH(Word, function(old, b, c))
    return effect;
}

// A quick test. Only a term that is large for its format can carry a sum past the largest number.
static bool may_overflow(const Warp *warp, const Op *op, LaneMask lanes)
{
    enum { FLOAT_2_TO_THE_65 = 0x60000000 }; // as a double's top word, these bits are 2^513
    if (op->sum_format != TYPE_f32 && op->sum_format != TYPE_f64)
        return op->sum_format != TYPE_none;
    const Words *terms = &warp->slots[op->in[op->inputs - 1]];
    return lanes & ~PARTS_WHERE(i, DIFFERS(terms->part[i] & FLOAT_2_TO_THE_65, FLOAT_2_TO_THE_65));
}

static void judge_sum(Warp *warp, const Op *op, const MemoryWindow *window, Word offset,
                      uint32_t lane, uint64_t old)
{
    Poison mark = not_finite_of_sum(warp, op, lane, old, operand_of(warp, op, 0, lane));
    if (mark.bits)
        record(warp, op, window, offset + 4ULL * (words_of_access(op) - 1), mark);
}

static Effect update(Warp *warp, const Op *op, const MemoryWindow *window, const LaneOffsets *where)
{
    const Allocation *allocation = window->region.allocation;
    bool is_contended = allocation && allocation->host_visible;
    if (UNLIKELY(warp->block->run->sums))
        sums_observe(warp, op, window, where);
    LaneMask poisoned = 0;
    for (int i = FIRST_VALUE; i < op->inputs; i++)
        poisoned |= taint_lanes(warp, op->in[i]);
    for (uint32_t word = 0; word < words_of_access(op) && !window_is_all_written(window); word++)
        poisoned |= lanes_unwritten(window, where, op->access.size, word);

    bool judges_sums = may_overflow(warp, op, where->lanes) && keeps_states(window) &&
                       !warp->block->run->launch->is_unchecked;

    if (!poisoned && !judges_sums && !warp->taint.slots && !is_contended &&
        (op->access.size == sizeof(Word) || op->access.size == sizeof(uint64_t)))
        return update_plainly(warp, op, window->data, where);

    Effect effect = {0};
    FOR_LANES_IN (lane, where->lanes) {
        Word offset = where->offsets.lane[lane];
        bool altered = false, wrote = false;
        u128 old = 0;
        if (UNLIKELY(op->access.size == sizeof old)) {
            wrote = swap_16_bytes(warp, op, lane, (u128 *)(window->data + offset), &old, &altered);
        } else {
            uint64_t b = operand_of(warp, op, 0, lane), c = operand_of(warp, op, 1, lane);
            old = update_cell(window->data + offset, op, is_contended, b, c, &altered);
            wrote = op->update != atomic_compare_and_swap || old == b;
        }
        effect.altered |= (LaneMask)altered << lane;
        effect.wrote |= (LaneMask)wrote << lane;
        if (UNLIKELY(poisoned || warp->taint.slots))
            update_poison(warp, op, window, offset, lane);
        if (UNLIKELY(judges_sums) && !(poisoned >> lane & 1))
            judge_sum(warp, op, window, offset, lane, old);
        for (uint32_t word = 0; word < words_of_access(op); word++)
            warp->slots[op->out[word]].lane[lane] = (Word)(old >> 32 * word);
    }
    return effect;
}

Effect window_write_any(Warp *warp, const Op *op, MemoryWindow *window, const LaneOffsets *where)
{
    Effect effect =
        op->kind == OP_STORE ? store(warp, op, window, where) : update(warp, op, window, where);
    warp->block->changes += effect.altered != 0;
    return effect;
}
