// One rule gives the layouts of all shapes: a matrix is cut into tiles of 8 rows, in which four
// lanes share a row. wmma's layout is unspecified, and is here that of mma, as on the hardware.
//
// Products are summed as doubles. PTX leaves their order and rounding unspecified.
#include "cpu/isa/matrix.h"

#include "cpu/check/not_finite.h"
#include "cpu/isa/compute.h"
#include "cpu/isa/scalar.h"

enum { TILE = 8, LANES_IN_ROW = 4, MOST_ELEMENTS = 16 * 256, WIDEST = 32, MOST_WORDS = 16 };

// --- Layouts

// With f16, m8n8k4 is four products, each by a quarter of the lanes. They are computed as the
// diagonal blocks of one 32x32 product.
static bool is_quartered(Fragment fragment)
{
    Shape shape = fragment.shape;
    return shape.m == 8 && shape.n == 8 && shape.k == 4 && fragment.element != TYPE_f64;
}

static Shape whole_shape(Fragment fragment)
{
    return is_quartered(fragment) ? (Shape){WIDEST, WIDEST, fragment.shape.k} : fragment.shape;
}

uint32_t fragment_length(Fragment fragment)
{
    Shape shape = fragment.shape;
    uint32_t elements = fragment.role == MATRIX_A   ? shape.m * shape.k
                        : fragment.role == MATRIX_B ? shape.k * shape.n
                                                    : shape.m * shape.n;
    return elements / (is_quartered(fragment) ? TILE : WARP_SIZE);
}

uint32_t fragment_words(Fragment fragment)
{
    return fragment_length(fragment) * TYPES[fragment.element].bits / 32;
}

static Position quartered_position(Fragment fragment, uint32_t lane, uint32_t index)
{
    uint32_t first = lane / 4 % 4 * TILE, half = lane / 16 * 4, own = lane % 4;
    bool is_own_along_k = fragment.is_column_major == (fragment.role == MATRIX_A);
    uint32_t outer = first + half + (is_own_along_k ? index : own),
             k = is_own_along_k ? own : index;
    if (fragment.role <= MATRIX_B)
        return fragment.role == MATRIX_A ? (Position){outer, k} : (Position){k, outer};
    if (fragment.element == TYPE_f16)
        return (Position){first + half + own, first + index};
    return (Position){first + half + (lane & 1) + (index & 2), first + (index & 5) + (lane & 2)};
}

Position fragment_position(Fragment fragment, uint32_t lane, uint32_t index)
{
    if (is_quartered(fragment))
        return quartered_position(fragment, lane, index);
    uint32_t run = fragment.role >= MATRIX_C ? 2 : MAX(32 / TYPES[fragment.element].bits, 1);
    uint32_t tile = index / run, across = lane / LANES_IN_ROW;
    uint32_t along = lane % LANES_IN_ROW * run + index % run, width = LANES_IN_ROW * run;
    if (fragment.role == MATRIX_B) {
        uint32_t tiles = fragment.shape.k / width;
        return (Position){along + tile % tiles * width, across + tile / tiles * TILE};
    }
    uint32_t tiles = fragment.shape.m / TILE;
    return (Position){across + tile % tiles * TILE, along + tile / tiles * width};
}

// Four bits describe two elements of a row, or one of 32 bits, or two pairs of 4 bits.
static uint32_t elements_per_nibble(TypeName element)
{
    return TYPES[element].bits == 32 ? 1 : TYPES[element].bits == 4 ? 4 : 2;
}

// For wide elements a lane's word has 16 bits for each of two rows, and else 32 bits for one.
MetadataPlace sparse_metadata_place(TypeName element, uint32_t k, uint32_t selector,
                                    Position stored)
{
    uint32_t nibble = stored.column / elements_per_nibble(element), half = stored.row / TILE;
    uint32_t lanes = k / 2 / elements_per_nibble(element) / 4;
    uint32_t first = stored.row % TILE * LANES_IN_ROW + selector * lanes % LANES_IN_ROW;
    if (TYPES[element].bits >= 16)
        return (MetadataPlace){first + nibble / 4, 16 * half + nibble % 4 * 4};
    return (MetadataPlace){first + nibble / 8 * 2 + half, nibble % 8 * 4};
}

uint32_t sparse_column(TypeName element, uint32_t stored_column, Word metadata)
{
    uint32_t count = elements_per_nibble(element), within = stored_column % count;
    uint32_t first = 2 * (stored_column - within), run = count / 2;
    if (!run)
        return first + (metadata >> 1 & 1);
    return first + (metadata >> within / run * 2 & 3) * run + within % run;
}

// --- Products

typedef struct {
    _Alignas(64) f64 lane[WARP_SIZE];
} Numbers;

static Slot slot_of(Fragment fragment, uint32_t index)
{
    return mailbox(fragment.slot + index * TYPES[fragment.element].bits / 32);
}

#define EACH_LANE(value)                        \
    FOR_LANES (lane) {                          \
        Word bits = words->lane[lane] >> shift; \
        numbers.lane[lane] = (value);           \
    }                                           \
    return numbers

static Numbers unpack(const Warp *warp, Fragment fragment, uint32_t index)
{
    uint32_t width = TYPES[fragment.element].bits, shift = index * width % 32;
    const Words *words = &warp->slots[slot_of(fragment, index)];
    Numbers numbers;
    switch (fragment.element) {
    case TYPE_f16:
        EACH_LANE(widen(bits, FORMAT_f16));
    case TYPE_bf16:
        EACH_LANE(BIT_CAST(f32, bits << 16));
    case TYPE_tf32:
        EACH_LANE(BIT_CAST(f32, bits >> 13 << 13));
    case TYPE_f32:
        EACH_LANE(BIT_CAST(f32, bits));
    case TYPE_f64:
        EACH_LANE(BIT_CAST(f64, join_words(bits, words[1].lane[lane])));
    case TYPE_e4m3:
        EACH_LANE(widen(bits, FORMAT_e4m3));
    case TYPE_e5m2:
        EACH_LANE(widen(bits, FORMAT_e5m2));
    case TYPE_e3m2:
        EACH_LANE(widen(bits, FORMAT_e3m2));
    case TYPE_e2m3:
        EACH_LANE(widen(bits, FORMAT_e2m3));
    case TYPE_e2m1:
        EACH_LANE(widen(bits, FORMAT_e2m1));
    case TYPE_e2m1_in_byte:
        EACH_LANE(widen(bits >> 2, FORMAT_e2m1));
    case TYPE_s32:
    case TYPE_s8:
    case TYPE_s4:
        EACH_LANE((s32)(bits << (32 - width)) >> (32 - width));
    default:
        EACH_LANE((s32)(bits & ((1U << width) - 1)));
    }
}

static void gather(const Rendezvous *rendezvous, const MatrixProduct *product, MatrixRole role,
                   f64 *matrix)
{
    const uint16_t *places = product->places[role];
    for (uint32_t index = 0; index < fragment_length(product->fragments[role]); index++) {
        Numbers numbers = unpack(rendezvous->warp, product->fragments[role], index);
        FOR_LANES (lane)
            matrix[*places++] = numbers.lane[lane];
    }
}

static void deal_results(const Rendezvous *rendezvous, const MatrixProduct *product,
                         const f64 *matrix)
{
    Fragment fragment = product->fragments[MATRIX_D];
    for (uint32_t index = 0; index < fragment_length(fragment); index++) {
        Words *words = &rendezvous->warp->slots[slot_of(fragment, index)];
        Numbers sums;
        FOR_LANES (lane)
            sums.lane[lane] = matrix[product->places[MATRIX_D][index * WARP_SIZE + lane]];
        if (fragment.element == TYPE_f32)
            FOR_LANES (lane)
                words->lane[lane] = BIT_CAST(Word, (f32)sums.lane[lane]);
        else if (fragment.element == TYPE_f16)
            FOR_LANES (lane)
                words->lane[lane] = (index % 2 ? words->lane[lane] : 0) |
                                    narrow(sums.lane[lane], FORMAT_f16, false) << index % 2 * 16;
        else if (fragment.element == TYPE_s32)
            FOR_LANES (lane)
                words->lane[lane] =
                    (Word)(s64)(product->saturates ? CLAMP(sums.lane[lane], INT32_MIN, INT32_MAX)
                                                   : sums.lane[lane]);
        else
            for (int half = 0; half < 2; half++)
                FOR_LANES (lane)
                    words[half].lane[lane] = word_of(BIT_CAST(u64, sums.lane[lane]), half);
        taint_clear(rendezvous->warp, slot_of(fragment, index), ALL_LANES);
        taint_clear(rendezvous->warp, slot_of(fragment, index) + (fragment.element == TYPE_f64),
                    ALL_LANES);
    }
}

static void mark_overflows(const Rendezvous *rendezvous, const MatrixProduct *product,
                           const f64 *matrix)
{
    Fragment fragment = product->fragments[MATRIX_D];
    const f64 rounds_to_infinity = fragment.element == TYPE_f16 ? 0x1.ffep15 : 0x1.ffffffp127;
    for (uint32_t i = 0; i < fragment_length(fragment) * WARP_SIZE; i++) {
        f64 sum = matrix[product->places[MATRIX_D][i]];
        if (UNLIKELY(fabs(sum) >= rounds_to_infinity) && isfinite(sum) &&
            fragment.element != TYPE_f64 && !rendezvous->warp->block->run->launch->is_unchecked)
            not_finite_mark_rounded(rendezvous->warp, rendezvous->op,
                                    slot_of(fragment, i / WARP_SIZE), i % WARP_SIZE,
                                    fragment.element, sum);
    }
}

// --- Metadata and scales

// Some bits of an operand that follows the fragments.
typedef struct {
    Word value;
    Poison poison;
} Extra;

static Extra extra_at(const Warp *warp, const MatrixProduct *product, uint32_t extra,
                      MetadataPlace place, uint32_t bits)
{
    Slot slot = mailbox(product->extras + extra);
    Poison poison = taint_get(warp, slot, place.lane);
    poison.bits = poison.bits >> place.shift & low_bits(bits);
    return (Extra){warp->slots[slot].lane[place.lane] >> place.shift & low_bits(bits), poison};
}

static Word selector_at(const Warp *warp, const MatrixProduct *product, uint32_t extra)
{
    return extra_at(warp, product, extra, (MetadataPlace){0}, 2).value;
}

static Extra metadata_of(const Warp *warp, const MatrixProduct *product, Position stored)
{
    Fragment a = product->fragments[MATRIX_A];
    uint32_t selector = selector_at(warp, product, EXTRA_SELECTOR);
    return extra_at(warp, product, EXTRA_METADATA,
                    sparse_metadata_place(a.element, 2 * a.shape.k, selector, stored), 4);
}

// Of one block of a row of A or a column of B. Two lanes of four have A's scales, and one has B's.
static Extra scale_of(const Warp *warp, const MatrixProduct *product, MatrixRole role,
                      uint32_t line, uint32_t block)
{
    uint32_t first = role * EXTRAS_FOR_SCALES;
    uint32_t thread = selector_at(warp, product, first + EXTRA_THREAD);
    uint32_t byte = (selector_at(warp, product, first + EXTRA_BYTE) + block) % 4;
    uint32_t lane =
        line % TILE * LANES_IN_ROW + (role == MATRIX_A ? thread % 2 * 2 + line / TILE : thread);
    return extra_at(warp, product, first + EXTRA_SCALES, (MetadataPlace){lane, 8 * byte}, 8);
}

// Along a line of A or B, whose elements lie `stride` apart.
static void scale_line(const Warp *warp, const MatrixProduct *product, MatrixRole role,
                       uint32_t line, f64 *elements, size_t stride)
{
    uint32_t length = product->fragments[role].shape.k / product->scales;
    for (uint32_t block = 0; block < product->scales; block++) {
        Word bits = scale_of(warp, product, role, line, block).value;
        f64 scale =
            product->scale_type == TYPE_ue8m0 ? widen_scale(bits) : widen(bits & 0x7f, FORMAT_e4m3);
        for (uint32_t k = block * length; k < (block + 1) * length; k++)
            elements[k * stride] *= scale;
    }
}

static void scale_factors(const Warp *warp, const MatrixProduct *product, f64 *a, f64 *b)
{
    Shape shape = product->fragments[MATRIX_A].shape;
    for (uint32_t row = 0; row < shape.m; row++)
        scale_line(warp, product, MATRIX_A, row, a + (size_t)row * shape.k, 1);
    for (uint32_t column = 0; column < shape.n; column++)
        scale_line(warp, product, MATRIX_B, column, b + column, shape.n);
}

// --- Uninitialized operands

static Poison poison_of_extras(const Warp *warp, const MatrixProduct *product, MatrixRole role,
                               uint32_t line)
{
    Poison poison = {0};
    for (uint32_t block = 0; !poison.bits && block < product->scales; block++)
        poison = scale_of(warp, product, role, line, block).poison;
    uint32_t stored = role == MATRIX_A && product->is_sparse ? product->fragments[role].shape.k : 0;
    for (uint32_t k = 0; !poison.bits && k < stored; k++)
        poison = metadata_of(warp, product, (Position){line, k}).poison;
    return poison;
}

static Poison poison_of(const Warp *warp, Fragment fragment, uint32_t lane, uint32_t index)
{
    uint32_t width = MIN(TYPES[fragment.element].bits, 32);
    Poison poison = taint_get(warp, slot_of(fragment, index), lane);
    return poison.bits >> index * width % 32 & low_bits(width) ? poison : (Poison){0};
}

// An uninitialized element poisons only its row or column of the result: tiles are often padded.
static void spread_poison(Warp *warp, const MatrixProduct *product)
{
    Poison rows[WIDEST] = {0}, columns[WIDEST] = {0}, own[WIDEST][WIDEST] = {0};
    Shape shape = product->fragments[MATRIX_A].shape;
    for (uint32_t row = 0; row < shape.m; row++)
        rows[row] = poison_of_extras(warp, product, MATRIX_A, row);
    for (uint32_t column = 0; column < shape.n; column++)
        columns[column] = poison_of_extras(warp, product, MATRIX_B, column);
    for (MatrixRole role = MATRIX_A; role <= MATRIX_D; role++) {
        Fragment fragment = product->fragments[role];
        for (uint32_t index = 0; index < fragment_length(fragment); index++) {
            Slot slot = slot_of(fragment, index);
            FOR_LANES_IN (lane, role == MATRIX_D ? ALL_LANES : taint_lanes(warp, slot)) {
                Position at = fragment_position(fragment, lane, index);
                Poison poison = poison_of(warp, fragment, lane, index);
                if (role < MATRIX_D && poison.bits)
                    *(role == MATRIX_A   ? &rows[at.row]
                      : role == MATRIX_B ? &columns[at.column]
                                         : &own[at.row][at.column]) = poison;
                if (role < MATRIX_D)
                    continue;
                poison = own[at.row][at.column].bits ? own[at.row][at.column]
                         : rows[at.row].bits         ? rows[at.row]
                                                     : columns[at.column];
                Word bits = fragment.element == TYPE_f16 ? 0xffffU << index % 2 * 16 : ALL_BITS;
                if (poison.bits)
                    taint_set(warp, slot, lane,
                              (Poison){bits | taint_get(warp, slot, lane).bits,
                                       poison_computed(poison).origin});
            }
        }
    }
}

static bool has_poison(const Warp *warp, const MatrixProduct *product)
{
    LaneMask poisoned = 0;
    for (Slot slot = 0; warp->taint.slots && slot < product->fragments[MATRIX_D].slot; slot++)
        poisoned |= taint_lanes(warp, mailbox(slot));
    return poisoned;
}

// --- The sum

ALWAYS_INLINE void accumulate(const Warp *warp, const MatrixProduct *product, bool is_sparse,
                              const f64 *a, const f64 *b, f64 *c)
{
    Fragment left_factor = product->fragments[MATRIX_A];
    Shape shape = whole_shape(left_factor);
    for (uint32_t row = 0; row < shape.m; row++) {
        for (uint32_t first = 0; first < shape.n; first += TILE) {
            f64 sums[TILE];
            memcpy(sums, &c[row * shape.n + first], sizeof sums);
            for (uint32_t k = 0; k < shape.k; k++) {
                uint32_t column =
                    is_sparse ? sparse_column(left_factor.element, k,
                                              metadata_of(warp, product, (Position){row, k}).value)
                              : k;
                const f64 left = a[row * shape.k + k], *right = &b[column * shape.n + first];
                for (uint32_t i = 0; i < TILE; i++)
                    sums[i] = product->counts_differences ? sums[i] + (left != right[i])
                                                          : fma(left, right[i], sums[i]);
            }
            memcpy(&c[row * shape.n + first], sums, sizeof sums);
        }
    }
}

static void multiply(const Rendezvous *rendezvous)
{
    const MatrixProduct *product = rendezvous->op->data;
    Warp *warp = rendezvous->warp;
    Shape shape = whole_shape(product->fragments[MATRIX_B]);
    f64 a[MOST_ELEMENTS], b[MOST_ELEMENTS], c[WIDEST * WIDEST];
    memset(a, 0, sizeof(f64) * shape.m * shape.k);
    memset(b, 0, sizeof(f64) * shape.k * shape.n);
    memset(c, 0, sizeof(f64) * shape.m * shape.n);
    gather(rendezvous, product, MATRIX_A, a);
    gather(rendezvous, product, MATRIX_B, b);
    gather(rendezvous, product, MATRIX_C, c);
    if (product->scales)
        scale_factors(warp, product, a, b);

    uint32_t control = rounding_begin(rendezvous->op->mode);
    if (product->is_sparse)
        accumulate(warp, product, true, a, b, c);
    else
        accumulate(warp, product, false, a, b, c);
    rounding_end(control);
    deal_results(rendezvous, product, c);
    mark_overflows(rendezvous, product, c);
    if (UNLIKELY(has_poison(warp, product)))
        spread_poison(warp, product);
}

const MatrixProduct *matrix_product_new(MatrixProduct product)
{
    Shape shape = whole_shape(product.fragments[MATRIX_B]);
    bool has_extras = product.is_sparse || product.scales;
    uint32_t slot = 0;
    for (MatrixRole role = 0; role < MATRIX_COUNT; role++) {
        uint32_t words = fragment_words(product.fragments[role]);
        if (!words || words > MOST_WORDS)
            return NULL;
        if (role == MATRIX_D) {
            product.extras = slot;
            slot += has_extras * EXTRA_COUNT;
        }
        product.fragments[role].slot = slot;
        slot += words;
    }
    if (shape.m > WIDEST || shape.n > WIDEST || MAX(shape.m, shape.n) * shape.k > MOST_ELEMENTS ||
        (has_extras && (shape.m != 2 * TILE || shape.n != TILE)))
        return NULL;

    product.collective.perform = multiply;
    for (MatrixRole role = 0; role < MATRIX_COUNT; role++) {
        Fragment fragment = product.fragments[role];
        uint32_t width = role == MATRIX_A ? fragment.shape.k : shape.n;
        product.places[role] = NEW_ARRAY(uint16_t, fragment_length(fragment) * WARP_SIZE);
        for (uint32_t i = 0; i < fragment_length(fragment) * WARP_SIZE; i++) {
            Position at = fragment_position(fragment, i % WARP_SIZE, i / WARP_SIZE);
            product.places[role][i] = (uint16_t)(at.row * width + at.column);
        }
    }
    return memcpy(NEW(MatrixProduct), &product, sizeof product);
}
