// Each layout is a function that says where an element of a lane's result comes from.
#include "cpu/isa/matrix_move.h"

#include "cpu/check/taint.h"
#include "cpu/isa/scalar.h"

enum { TILE = 8, LANES_IN_ROW = 4 };

typedef struct {
    uint32_t lane, index; // `index` counts elements through the lane's words
} Element;

typedef Element Layout(Element to, bool is_transposed);

ALWAYS_INLINE Word field_at(const Words *words, Element from, uint32_t bits)
{
    uint32_t first = from.index * bits;
    Word next = 32 % bits ? words[first / 32 + 1].lane[from.lane] : 0;
    return (Word)(join_words(words[first / 32].lane[from.lane], next) >> first % 32 &
                  low_bits(bits));
}

static Poison poison_at(const Warp *warp, Element from, uint32_t bits)
{
    uint32_t first = from.index * bits;
    Poison low = taint_get(warp, mailbox(first / 32), from.lane),
           high = taint_get(warp, mailbox((first + bits - 1) / 32), from.lane);
    return (Poison){(Word)(join_words(low.bits, high.bits) >> first % 32 & low_bits(bits)),
                    low.bits ? low.origin : high.origin};
}

// An element has `from_bits` in the operand, and is padded to `bits` in the result.
ALWAYS_INLINE void move(const Rendezvous *rendezvous, Layout *source_of, uint32_t from_bits,
                        uint32_t bits)
{
    Warp *warp = rendezvous->warp;
    bool is_transposed = rendezvous->op->mode & MOVE_TRANSPOSED, has_poison = false;
    for (uint32_t word = 0; word < ROW_WORDS; word++)
        has_poison |= taint_lanes(warp, mailbox(word)) != 0;
    for (uint32_t word = 0; word < rendezvous->op->mode % MOVE_TRANSPOSED; word++) {
        Slot slot = mailbox(MOVED_SLOT + word);
        taint_clear(warp, slot, ALL_LANES);
        FOR_LANES (lane) {
            Word value = 0;
            Poison poison = {0};
            for (uint32_t i = 0; i < 32 / bits; i++) {
                Element from = source_of((Element){lane, word * 32 / bits + i}, is_transposed);
                value |= field_at(&warp->slots[mailbox(0)], from, from_bits) << i * bits;
                Poison part = UNLIKELY(has_poison) ? poison_at(warp, from, from_bits) : (Poison){0};
                if (part.bits)
                    poison = (Poison){poison.bits | part.bits << i * bits, part.origin};
            }
            warp->slots[slot].lane[lane] = value;
            if (poison.bits)
                taint_set(warp, slot, lane, poison);
        }
    }
}

// --- Matrices of 8 by 8 halves. In a fragment, four lanes share a row.

static inline Element in_fragment(uint32_t matrix, uint32_t row, uint32_t column)
{
    return (Element){row * LANES_IN_ROW + column / 2, 2 * matrix + column % 2};
}

static inline Element halves_from_rows(Element to, bool is_transposed)
{
    uint32_t first = to.index / 2 * TILE, row = to.lane / LANES_IN_ROW,
             column = to.lane % LANES_IN_ROW * 2 + to.index % 2;
    return is_transposed ? (Element){first + column, row} : (Element){first + row, column};
}

static inline Element halves_to_rows(Element to, bool is_transposed)
{
    uint32_t matrix = to.lane / TILE, row = to.lane % TILE;
    return is_transposed ? in_fragment(matrix, to.index, row) : in_fragment(matrix, row, to.index);
}

static inline Element transposed(Element to, UNUSED bool is_transposed)
{
    return in_fragment(0, to.lane % LANES_IN_ROW * 2 + to.index, to.lane / LANES_IN_ROW);
}

// --- Matrices of bytes, with 16 in a row

// m8n16 is never transposed, and m16n16, which takes two words, always is.
static inline Element bytes_from_rows(Element to, bool is_transposed)
{
    uint32_t word = to.index / 4, row = to.lane / LANES_IN_ROW,
             column = to.lane % LANES_IN_ROW * 4 + to.index % 4;
    return is_transposed ? (Element){word / 2 * 2 * TILE + column, word % 2 * TILE + row}
                         : (Element){word * TILE + row, column};
}

// m16n8 is laid out as a product's result, and is always transposed.
static inline Element bytes_to_rows(Element to, UNUSED bool is_transposed)
{
    uint32_t matrix = to.lane / TILE, column = to.lane % TILE, row = to.index;
    return (Element){row % TILE * LANES_IN_ROW + column / 2,
                     4 * matrix + row / TILE * 2 + column % 2};
}

#define MOVE(NAME, name, layout, from_bits, bits)  \
    static void name(const Rendezvous *rendezvous) \
    {                                              \
        move(rendezvous, layout, from_bits, bits); \
    }                                              \
    const Collective COLLECTIVE_##NAME = {name};

MOVE(DEAL_HALVES, deal_halves, halves_from_rows, 16, 16)
MOVE(DEAL_BYTES, deal_bytes, bytes_from_rows, 8, 8)
MOVE(DEAL_6_BITS, deal_6_bits, bytes_from_rows, 6, 8)
MOVE(DEAL_4_BITS, deal_4_bits, bytes_from_rows, 4, 8)
MOVE(COLLECT_HALVES, collect_halves, halves_to_rows, 16, 16)
MOVE(COLLECT_BYTES, collect_bytes, bytes_to_rows, 8, 8)
MOVE(TRANSPOSE, transpose, transposed, 16, 16)
