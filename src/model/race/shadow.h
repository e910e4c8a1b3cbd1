// Shadow memory: the earlier accesses to a memory window, against which each new access is checked.
//
// A cell covers as many bytes as the smallest access so far. It holds two reads and two writes,
// which decide every race in a kernel that has only barriers. Where a third might matter, the
// second is replaced by an access set, which holds any number.
//
// While every access is a half-warp touching a whole row of 16 cells in lane order, a plane (an
// array of stamps) holds only the stamp of each row's first cell. The other stamps follow from it.
//
// Not thread-safe: the caller locks.
#pragma once

#include "model/race/signal.h"
#include "model/race/sweep.h"

typedef enum { SIDE_READS, SIDE_WRITES, SIDE_COUNT } Side;

typedef struct {
    uint32_t size; // in bytes
    uint8_t grain; // log2 of the bytes that a cell covers
    bool is_in_rows;
    bool is_private; // only one block's threads use it; reused by the next block, and never cleared
    uint32_t access_sets;
    Stamp *first[SIDE_COUNT], *second[SIDE_COUNT]; // one for each cell; NULL until needed
    Signal **signals;                              // one for each word; NULL until needed
    Sweeps *sweeps;              // likewise; it is then in rows, and has no planes yet
    struct PackedPlanes *packed; // in place of the planes, if it is not NULL
} Shadow;

typedef struct {
    Stamp stamp;
    uint32_t offset, size;
    bool unchanged; // a write that left the value as it was
    bool updates;   // a volatile write to what the thread has just read
    bool observes;  // an atomic or polled read whose value is used
    // Of an asynchronous operation, whose stamp has a stand-in thread; see order.h.
    bool is_async;
    uint16_t issuer;
    Knowledge proxy; // how the issuer must know a thread's store; KNOWN_FULLY if it needs no fence
} Access;

typedef struct {
    Conflict conflict;
    Stamp earlier;
    Stamp handed_over; // a conflicting access that only a flag or a lock orders; or 0
} Race;

void shadow_init(Shadow *shadow, uint32_t size, bool is_private);
void shadow_release(Shadow *shadow);

// A packed shadow is compressed, and can only be unpacked or released. It has no access sets.
void shadow_pack(Shadow *shadow);
void shadow_unpack(Shadow *shadow);
size_t shadow_plane_bytes(const Shadow *shadow);
size_t shadow_bytes(const Shadow *shadow); // of its planes

static inline bool shadow_is_empty(const Shadow *shadow)
{
    return !shadow->first[SIDE_READS] && !shadow->first[SIDE_WRITES] && !shadow->access_sets &&
           !shadow->sweeps;
}

// Needs no lock: a stale plane only wastes the hint.
static inline void shadow_prefetch(const Shadow *shadow, uint32_t offset)
{
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (shadow->first[side] && !shadow->is_in_rows)
            __builtin_prefetch(shadow->first[side] + (offset >> shadow->grain));
}

// Checks an access and records it. Returns its most severe conflict.
Race shadow_access(Shadow *shadow, const BlockOrder *order, const Access *access);

// The same, for one operation's accesses at each of the lanes' `offsets`. Returns the lanes that
// have a conflict, which is then in `races`.
LaneMask shadow_access_pieces(Shadow *shadow, const BlockOrder *order, Access access,
                              const uint32_t offsets[WARP_SIZE], LaneMask lanes,
                              Race races[WARP_SIZE]);

// Gives each cell its stamps, where the shadow is packed or is a list of sweeps.
void shadow_expand(Shadow *shadow);
// The latest write to a byte, once expanded; 0 if there is none, or if several are unordered.
Stamp shadow_last_write(const Shadow *shadow, uint32_t offset);

// The signal of the word at `offset`, emptied if the last write to it was a plain one.
Signal **shadow_signal(Shadow *shadow, uint32_t offset);
// Whether no cell is smaller than a word. If one is, a flag's word may hold other data too.
static inline bool shadow_follows_words(const Shadow *shadow)
{
    return shadow->grain >= 2;
}

// The fast path of shadow_access, for a warp's accesses of `size` bytes at `offsets`: plain ones,
// or atomics whose result is unused. `stamp` is lane 0's. Returns the lanes that still need
// shadow_access.
LaneMask shadow_access_warp(Shadow *shadow, const BlockOrder *order, Stamp stamp, uint32_t size,
                            const uint32_t offsets[WARP_SIZE], LaneMask lanes);
// The same, for plain accesses that are evenly spaced.
LaneMask shadow_access_sweep(Shadow *shadow, const BlockOrder *order, const Sweep *sweep);
// The same, for plain accesses with a shadow for each lane.
LaneMask shadows_access(Shadow *const shadows[WARP_SIZE], const BlockOrder *order, Stamp stamp,
                        uint32_t size, const uint32_t offsets[WARP_SIZE], LaneMask lanes);
// A slower second try for plain accesses, which also settles those that follow another block's
// barrier, and reads beside another read. If `shows_hand_overs`, it leaves one lane for each
// instruction that a flag has ordered before them; see Race.
LaneMask shadow_access_ordered(Shadow *shadow, const BlockOrder *order, Stamp stamp, uint32_t size,
                               const uint32_t offsets[WARP_SIZE], LaneMask lanes,
                               bool shows_hand_overs);
