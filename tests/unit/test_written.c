// The record of written bytes against its obvious twin, a flag for every byte.
#include "model/written.h"
#include "unit.h"

enum { LARGEST = 200, TRIALS = 500, ROUNDS = 40 };

typedef struct {
    Written written;
    bool bytes[LARGEST];
} Twins;

// A list of runs lasts only while whole words change.
static uint32_t alignment_mask(const Twins *twins, Random *random)
{
    return random_one_in(random, twins->written.is_listed ? 30 : 2) ? ~0U : ~3U;
}

static void set(Twins *twins, Random *random, bool is_written)
{
    uint32_t size = (uint32_t)twins->written.size, mask = alignment_mask(twins, random);
    uint32_t offset = random_one_in(random, 4) ? 0 : random_below(random, size) & mask;
    uint32_t length = random_below(random, size - offset + 1) & mask;
    (is_written ? written_mark : written_erase)(&twins->written, offset, length);
    memset(twins->bytes + offset, is_written, length);
}

static void store(Twins *twins, Random *random)
{
    uint32_t offset = random_below(random, (uint32_t)twins->written.size) / 4 * 4;
    uint32_t room = MIN(4, (uint32_t)twins->written.size - offset);
    uint8_t bytes = random_below(random, 1U << room), unwritten = bytes & random_bits(random);
    written_store(&twins->written, offset / 4, bytes, unwritten, random_one_in(random, 2), 0);
    for (uint32_t i = 0; i < room; i++)
        if (bytes >> i & 1)
            twins->bytes[offset + i] = !(unwritten >> i & 1);
}

static void copy(Twins *to, const Twins *from, Random *random)
{
    uint32_t mask = alignment_mask(to, random);
    uint32_t to_offset = random_below(random, (uint32_t)to->written.size) & mask;
    uint32_t from_offset = random_below(random, (uint32_t)from->written.size) & mask;
    uint32_t room = MIN(to->written.size - to_offset, from->written.size - from_offset);
    uint32_t length = random_below(random, room + 1) & mask;
    written_copy(&to->written, to_offset, &from->written, from_offset, length);
    memcpy(to->bytes + to_offset, from->bytes + from_offset, length);
}

static uint64_t skip(const Twins *twins, uint64_t offset, uint64_t end, bool is_written)
{
    while (offset < end && twins->bytes[offset] == is_written)
        offset++;
    return offset;
}

static void compare_gaps(const Twins *twins, uint64_t start, uint64_t end)
{
    while (start < end) {
        uint64_t expected = skip(twins, start, end, true);
        uint64_t gap_end = written_next_gap(&twins->written, &start, end);
        EXPECT(start == expected && gap_end == skip(twins, start, end, false));
        start = gap_end;
    }
}

static void change_and_compare(Twins *twins, const Twins *other, Random *random)
{
    uint32_t size = (uint32_t)twins->written.size, choice = random_below(random, 16);
    if (choice == 0) {
        written_forget(&twins->written);
        memset(twins->bytes, false, size);
    } else if (choice < 3) {
        written_advance(&twins->written);
        EXPECT(twins->written.prefix == skip(twins, 0, size, true));
    } else if (choice < 9) {
        set(twins, random, choice < 7);
    } else if (choice < 12 && (!twins->written.is_listed || random_one_in(random, 8))) {
        store(twins, random);
    } else {
        copy(twins, other, random);
    }
    EXPECT(twins->written.prefix <= skip(twins, 0, size, true));
    compare_gaps(twins, 0, size);
    uint32_t end = random_below(random, size + 1);
    compare_gaps(twins, random_below(random, end + 1), end);
}

static void test_against_twin(void)
{
    Random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        Twins pair[2] = {0};
        for (int i = 0; i < 2; i++)
            (trial >> i & 1 ? written_init_as_list
                            : written_init)(&pair[i].written, 1 + random_below(&random, LARGEST));
        for (int round = 0; round < ROUNDS; round++)
            change_and_compare(&pair[round % 2], &pair[1 - round % 2], &random);
        for (int i = 0; i < 2; i++)
            written_release(&pair[i].written);
    }
}

static void test_computed_values_keep_their_origin(void)
{
    enum { ORIGIN = 7 };
    Written from, to;
    written_init(&from, 8);
    written_init(&to, 8);
    written_store(&from, 1, WORD_WRITTEN, WORD_WRITTEN, true, ORIGIN);
    written_copy(&to, 0, &from, 4, 4);
    EXPECT(to.has_computed && to.states[0] == WORD_COMPUTED && to.origins[0] == ORIGIN);

    written_mark(&to, 0, 3);
    EXPECT(to.states[0] & WORD_COMPUTED);
    written_mark(&to, 3, 1);
    EXPECT(to.states[0] == WORD_WRITTEN);

    from.excuse = EXEMPT_STRAY_STORE;
    written_copy(&to, 0, &from, 0, 8);
    EXPECT(to.prefix == 8);
    written_release(&from);
    written_release(&to);
}

int main(void)
{
    test_against_twin();
    test_computed_values_keep_their_origin();
    return EXIT_SUCCESS;
}
