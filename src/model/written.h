// Which bytes of an allocation are initialized. A byte is written, or never written (or a copy of
// such a byte), or computed from an uninitialized value. A run of unwritten bytes is a gap.
#pragma once

#include "base/base.h"
#include "finding/exemption.h"
#include "finding/finding.h"

// Where an unwritten value was first read; see origin.h. Zero: it has not been read yet.
typedef uint32_t Origin;

enum {
    WORD_WRITTEN = 0x0f,  // a bit for each byte
    WORD_COMPUTED = 0x10, // the word's unwritten bytes were computed from an uninitialized value
};

typedef struct {
    uint64_t size;
    uint64_t prefix;  // every byte below this offset is written
    uint8_t *states;  // one for each word of four bytes
    Origin *origins;  // likewise; NULL until an unwritten value is stored
    Exemption excuse; // if set, why gaps here are not reported
    bool has_computed;
    uint64_t travelled; // how many states have been copied to a GPU and back
    // A GPU's arrays are large, and mostly written in a few runs of whole words. While that lasts,
    // `states` is zero and read-only, and `runs` says what is written.
    bool is_listed;
    ByteRange *runs; // stb_ds array, in rising order
} Written;

void written_init(Written *written, uint64_t size); // as never written
// Likewise, as a list of runs. Only for memory that the CPU engine never accesses.
void written_init_as_list(Written *written, uint64_t size);
void written_release(Written *written);
void written_forget(Written *written); // makes all of a shared array never written again

void written_mark(Written *written, uint64_t offset, uint64_t size);
void written_erase(Written *written, uint64_t offset, uint64_t size); // as never written
void written_copy(Written *to, uint64_t to_offset, const Written *from, uint64_t from_offset,
                  uint64_t size);

// Records a store of up to one word. `bytes` is a mask of the bytes stored, and `unwritten` of
// those among them that get an uninitialized value.
void written_store(Written *written, uint64_t word, uint8_t bytes, uint8_t unwritten, bool computed,
                   Origin origin);

// The first offset in [offset, end) whose written state differs from `expected`; else `end`.
uint64_t written_skip(const Written *written, uint64_t offset, uint64_t end, bool expected);

// Moves `prefix` on as far as it can go.
void written_advance(Written *written);

// The first run of bytes in [*start, end) that are not written, as [*start, result). Returns
// *start == end if there is none.
uint64_t written_next_gap(const Written *written, uint64_t *start, uint64_t end);

// It changes whenever an allocation gets a gap below its `prefix`.
uint64_t written_losses(void);

enum { PADDING_LIMIT = 16 }; // the largest alignment of a member

// Padding is shorter than the alignment of the member that follows it.
static inline bool written_gap_is_like_padding(uint64_t start, uint64_t end)
{
    return end - start < MIN(end & -end, PADDING_LIMIT);
}

// Call this only on finding a gap, since it notes that the exemption was applied.
static inline bool written_is_excused(const Written *written)
{
    return exempt(written->excuse, written->excuse);
}
