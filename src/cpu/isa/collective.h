// Warp collectives over the lanes of a mask: shuffles, votes, matches, reductions and __syncwarp.
// The operation's one input is the mask. Its operands are the first slots of the mailbox, and its
// results follow them.
#pragma once

#include "cpu/exec/warp.h"

enum { COLLECTIVE_RESULT = 3, COLLECTIVE_SLOTS = COLLECTIVE_RESULT + 2 };

// The lanes that take part in one collective. They may be at different copies of the instruction.
typedef struct {
    Warp *warp;
    const Op *op;
    LaneMask lanes, mask;
} Rendezvous;

// The data of an OP_COLLECTIVE.
typedef struct {
    void (*perform)(const Rendezvous *rendezvous);
} Collective;

extern const Collective COLLECTIVE_SHUFFLE, COLLECTIVE_VOTE, COLLECTIVE_MATCH, COLLECTIVE_REDUCE,
    COLLECTIVE_ELECT, COLLECTIVE_SYNC;

// The operation's `mode`, in the order of the modifiers.
#define SHUFFLE_MODES MOD_up, MOD_down, MOD_bfly, MOD_idx
enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX };
#define VOTE_MODES MOD_all, MOD_any, MOD_uni, MOD_ballot
enum { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT };
#define MATCH_MODES MOD_any, MOD_all
enum { MATCH_ANY, MATCH_ALL };
#define REDUCE_MODES MOD_add, MOD_and, MOD_or, MOD_xor, MOD_min, MOD_max
enum {
    REDUCE_ADD,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_SIGNED_MIN,
    REDUCE_SIGNED_MAX,
    REDUCE_FLOAT_MIN,
    REDUCE_FLOAT_MAX,
    REDUCE_MIN_OR_NAN,
    REDUCE_MAX_OR_NAN,
};

Handler run_collective;

// For a warp with nothing else to run: performs a pending collective. True if any lanes can go on.
bool collectives_settle(Warp *warp);
