// One instruction's products are summed as floats, and then added to the accumulator. That is exact
// for integers, and PTX leaves the order and the rounding of floats unspecified.
#include "cpu/isa/warpgroup_product.h"

#include "cpu/check/not_finite.h"
#include "cpu/isa/scalar.h"
#include "model/pool.h"

enum { TILE = 8, LANES_IN_ROW = 4, MOST_DEPTH = 256 };

// --- Factors

static f32 value_of(TypeName type, Word bits)
{
    switch (type) {
    case TYPE_f16:
        return widen(bits, FORMAT_f16);
    case TYPE_bf16:
        return BIT_CAST(f32, bits << 16);
    case TYPE_e4m3:
        return widen(bits, FORMAT_e4m3);
    case TYPE_e5m2:
        return widen(bits, FORMAT_e5m2);
    case TYPE_s8:
        return (int8_t)bits;
    default:
        return (f32)bits;
    }
}

static const f32 *values_of(TypeName type)
{
    static f32 *tables[TYPE_COUNT];
    if (!tables[type] && type != TYPE_tf32) {
        tables[type] = NEW_ARRAY(f32, 1U << TYPES[type].bits);
        for (Word bits = 0; bits < 1U << TYPES[type].bits; bits++)
            tables[type][bits] = value_of(type, bits);
    }
    return tables[type];
}

bool product_plan_complete(ProductPlan *plan)
{
    static const bool is_factor[TYPE_COUNT] = {
        [TYPE_f16] = true,  [TYPE_bf16] = true, [TYPE_tf32] = true, [TYPE_e4m3] = true,
        [TYPE_e5m2] = true, [TYPE_s8] = true,   [TYPE_u8] = true,   [TYPE_b1] = true};
    Shape shape = plan->shape;
    for (MatrixRole role = MATRIX_A; role <= MATRIX_B; role++) {
        if (!is_factor[plan->factors[role]] ||
            shape.k * TYPES[plan->factors[role]].bits != 256U << plan->is_sparse)
            return false;
        plan->values[role] = values_of(plan->factors[role]);
    }
    return shape.m == 4 * WARP_ROWS && shape.n % TILE == 0 && shape.n <= MOST_PRODUCT_COLUMNS &&
           shape.k <= MOST_DEPTH &&
           (plan->result == TYPE_f16 || plan->result == TYPE_f32 || plan->result == TYPE_s32);
}

static size_t factor_bytes(const Factor *factor)
{
    return sizeof(f32) * factor->lines * factor->depth;
}

void factor_init(Factor *factor, const ProductPlan *plan, MatrixRole role)
{
    factor->lines = role == MATRIX_A ? WARP_ROWS : plan->shape.n;
    factor->depth = plan->shape.k >> (role == MATRIX_A && plan->is_sparse);
    factor->numbers = pool_take(factor_bytes(factor));
    factor->has_poison = false;
    memset(factor->poisons, 0, factor->lines * sizeof(Poison));
}

void factor_copy(Factor *copy, const Factor *factor)
{
    *copy = *factor;
    copy->numbers = pool_copy(factor->numbers, factor_bytes(factor));
}

void factor_release(Factor *factor)
{
    pool_give_back(factor->numbers, factor_bytes(factor));
}

bool factors_agree(const Factor *one, const Factor *other)
{
    return memcmp(one->numbers, other->numbers, factor_bytes(one)) == 0;
}

// The four lanes of a row hold every other column, so four such lines are kept side by side.
static f32 *number_at(const Factor *factor, uint32_t line, uint32_t k)
{
    uint32_t quartet = line / TILE * 2 + line % 2;
    return &factor->numbers[(quartet * factor->depth + k) * LANES_IN_ROW + line % TILE / 2];
}

// The elements of one word, from (line, k) on. They run along K, or else across the lines.
ALWAYS_INLINE void add_word(Factor *factor, const f32 *values, uint32_t bits, Word word,
                            Poison poison, uint32_t line, uint32_t k, bool is_across)
{
    for (uint32_t i = 0; i < 32 / bits; i++) {
        Word mask = (Word)low_bits(bits);
        uint32_t own = line + (is_across ? i : 0);
        *number_at(factor, own, k + (is_across ? 0 : i)) =
            bits == 32 ? BIT_CAST(f32, word >> 13 << 13) : values[word >> i * bits & mask];
        if (UNLIKELY(poison.bits >> i * bits & mask)) {
            factor->poisons[own] = poison_computed(poison);
            factor->has_poison = true;
        }
    }
}

ALWAYS_INLINE void add_chunks(Factor *factor, const f32 *values, uint32_t bits, MatrixTile tile,
                              const Warp *warp, Slot bytes, uint32_t first, LaneMask lanes)
{
    uint32_t in_row = tile.depth / CHUNK_BYTES, in_word = 32 / bits;
    FOR_LANES_IN (lane, lanes) {
        uint32_t group = (first + lane) / (TILE * in_row),
                 within = (first + lane) % (TILE * in_row);
        for (uint32_t i = 0; i < CHUNK_BYTES / sizeof(Word); i++) {
            Word word = warp->slots[bytes + i].lane[lane];
            Poison poison = taint_get(warp, bytes + i, lane);
            if (tile.is_transposed)
                add_word(factor, values, bits, word, poison, group * TILE + i * in_word, within,
                         true);
            else
                add_word(factor, values, bits, word, poison, group * TILE + within / in_row,
                         (within % in_row * 4 + i) * in_word, false);
        }
    }
}

void factor_add_chunks(Factor *factor, const ProductPlan *plan, MatrixRole role, const Warp *warp,
                       Slot bytes, uint32_t first, LaneMask lanes)
{
    uint32_t bits = TYPES[plan->factors[role]].bits;
    if (bits == 16) // the usual case gets code of its own
        add_chunks(factor, plan->values[role], 16, plan->tiles[role], warp, bytes, first, lanes);
    else
        add_chunks(factor, plan->values[role], bits, plan->tiles[role], warp, bytes, first, lanes);
}

void factor_add_registers(Factor *a, const ProductPlan *plan, const Warp *warp)
{
    uint32_t bits = TYPES[plan->factors[MATRIX_A]].bits;
    Fragment fragment = {
        .role = MATRIX_A, .shape = {WARP_ROWS, TILE, a->depth}, .element = plan->factors[MATRIX_A]};
    for (uint32_t i = 0; i < PRODUCT_A_WORDS; i++)
        FOR_LANES (lane) {
            Slot slot = mailbox(PRODUCT_A + i);
            Position at = fragment_position(fragment, lane, i * 32 / bits);
            add_word(a, plan->values[MATRIX_A], bits, warp->slots[slot].lane[lane],
                     taint_get(warp, slot, lane), at.row, at.column, false);
        }
}

// --- Products

// Where along K a stored element of a sparse A belongs.
static uint32_t column_of(const Warp *warp, const ProductPlan *plan, uint32_t row, uint32_t stored)
{
    TypeName element = plan->factors[MATRIX_A];
    MetadataPlace place =
        sparse_metadata_place(element, plan->shape.k, plan->selector, (Position){row, stored});
    Word metadata = warp->slots[mailbox(PRODUCT_METADATA)].lane[place.lane];
    return sparse_column(element, stored, metadata >> place.shift);
}

typedef f32 Quartet __attribute__((vector_size(LANES_IN_ROW * sizeof(f32))));
typedef f32 Octet __attribute__((vector_size(2 * sizeof(Quartet))));

// A number for each lane.
typedef union {
    f32 lane[WARP_SIZE];
    Quartet rows[TILE];
    Octet pairs[TILE / 2];
} Numbers;

// For each k, the element of A in each lane's upper row, and in its lower one.
static void spread_rows(Numbers (*rows)[MOST_DEPTH], const Warp *warp, const ProductPlan *plan,
                        const Factor *a)
{
    for (uint32_t half = 0; plan->is_sparse && half < 2; half++)
        memset(rows[half], 0, plan->shape.k * sizeof(Numbers));
    for (uint32_t row = 0; row < WARP_ROWS; row++)
        for (uint32_t k = 0; k < a->depth; k++) {
            f32 number = plan->negates ? -*number_at(a, row, k) : *number_at(a, row, k);
            rows[row / TILE][plan->is_sparse ? column_of(warp, plan, row, k) : k].rows[row % TILE] =
                (Quartet){number, number, number, number};
        }
}

// Of the accumulator with this index, in each lane.
static Numbers sum_products(Numbers (*rows)[MOST_DEPTH], const Factor *b, uint32_t index)
{
    const Numbers *row = rows[index / 2 % 2];
    const Quartet *column = (const Quartet *)number_at(b, index / 4 * TILE + index % 2, 0);
    Numbers sums = {0};
    for (uint32_t k = 0; k < b->depth; k++) {
        Octet twice = __builtin_shufflevector(column[k], column[k], 0, 1, 2, 3, 0, 1, 2, 3);
        for (uint32_t i = 0; i < COUNT_OF(sums.pairs); i++)
            sums.pairs[i] += row[k].pairs[i] * twice;
    }
    return sums;
}

static Slot slot_of(const ProductPlan *plan, uint32_t index)
{
    return mailbox(PRODUCT_ACCUMULATORS + index / (plan->result == TYPE_f16 ? 2 : 1));
}

static void add_halves(Warp *warp, const Op *op, uint32_t index, const Numbers *sums)
{
    Slot slot = slot_of(op->data, index);
    uint32_t shift = index % 2 * 16;
    FOR_LANES (lane) {
        Word *word = &warp->slots[slot].lane[lane];
        f64 sum = (f64)widen(*word >> shift & 0xffff, FORMAT_f16) + sums->lane[lane];
        Word half = narrow(sum, FORMAT_f16, false);
        *word = (*word & ~(0xffffU << shift)) | half << shift;
        if (UNLIKELY(isfinite(sum) && !isfinite(widen(half, FORMAT_f16))) &&
            !warp->block->run->launch->is_unchecked)
            not_finite_mark_rounded(warp, op, slot, lane, TYPE_f16, sum);
    }
}

static void add_sums(Warp *warp, const Op *op, uint32_t index, const Numbers *sums)
{
    const ProductPlan *plan = op->data;
    Word *words = warp->slots[slot_of(plan, index)].lane;
    if (plan->result == TYPE_f16)
        add_halves(warp, op, index, sums);
    else if (plan->result == TYPE_f32)
        FOR_LANES (lane)
            words[lane] = BIT_CAST(Word, BIT_CAST(f32, words[lane]) + sums->lane[lane]);
    else
        FOR_LANES (lane) {
            s64 sum = (s64)(s32)words[lane] + (s32)sums->lane[lane];
            words[lane] = (Word)(plan->saturates ? CLAMP(sum, INT32_MIN, INT32_MAX) : sum);
        }
}

Word product_sum(const ProductPlan *plan, Word one, Word other)
{
    if (plan->result != TYPE_f16)
        return plan->result == TYPE_s32 ? one + other
                                        : BIT_CAST(Word, BIT_CAST(f32, one) + BIT_CAST(f32, other));
    Word sum = 0;
    for (uint32_t shift = 0; shift < 32; shift += 16)
        sum |= narrow(widen(one >> shift, FORMAT_f16) + widen(other >> shift, FORMAT_f16),
                      FORMAT_f16, false)
               << shift;
    return sum;
}

// An uninitialized element poisons only its row or column of the result: tiles are often padded.
static void spread_poison(Warp *warp, const ProductPlan *plan, const Factor *a, const Factor *b,
                          uint32_t index)
{
    FOR_LANES (lane) {
        Poison of_row = a->poisons[lane / LANES_IN_ROW + index / 2 % 2 * TILE],
               of_column = b->poisons[index / 4 * TILE + lane % LANES_IN_ROW * 2 + index % 2];
        Poison poison = of_row.bits ? of_row : of_column;
        Word bits = plan->result == TYPE_f16 ? 0xffffU << index % 2 * 16 : ALL_BITS;
        Slot slot = slot_of(plan, index);
        if (poison.bits)
            taint_set(warp, slot, lane,
                      (Poison){bits | taint_get(warp, slot, lane).bits, poison.origin});
    }
}

static void prepare_accumulators(Warp *warp, const Op *op)
{
    LaneMask fresh = ~lanes_set(&warp->slots[mailbox(PRODUCT_ACCUMULATES)]);
    Words zeros = {0};
    for (uint32_t i = 0; i < product_accumulators(op->data); i++) {
        Slot slot = mailbox(PRODUCT_ACCUMULATORS + i);
        if (fresh)
            words_blend(&warp->slots[slot], &zeros, fresh);
        taint_clear(warp, slot, fresh | taint_lanes_with(warp, slot, ORIGIN_IN_FLIGHT));
        FOR_LANES_IN (lane, taint_lanes(warp, slot))
            taint_set(
                warp, slot, lane,
                poison_computed(taint_from_variable(warp, op, lane, taint_get(warp, slot, lane))));
    }
}

void product_accumulate(Warp *warp, const Op *op, const Factor *a, const Factor *b)
{
    const ProductPlan *plan = op->data;
    Numbers rows[2][MOST_DEPTH];
    spread_rows(rows, warp, plan, a);
    prepare_accumulators(warp, op);
    for (uint32_t index = 0; index < plan->shape.n / 2; index++) {
        Numbers sums = sum_products(rows, b, index);
        add_sums(warp, op, index, &sums);
        if (UNLIKELY(a->has_poison || b->has_poison))
            spread_poison(warp, plan, a, b, index);
    }
}
