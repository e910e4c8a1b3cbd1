// Every rule that drops or softens a finding. The code that applies a rule names its row, and the
// JSON report lists the rules that a run applied. docs/exemptions.md has the same rows, and
// a test shows for each that a mistake beside it is still found.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// clang-format off
#define EXEMPTIONS(X) \
    /* Code that is safe, though the memory model does not say so. */ \
    X(LOOK_BACK,       "cub-look-back")    /* CUB sets its flag from the values that it has read */ \
    X(FIRST_GUESS,     "first-guess")      /* a compare-and-swap checks the guess, stale or not */ \
    X(POLLED_VOLATILE, "polled-volatile")  /* volatile is how a flag was spelled before atomic_ref */ \
    X(PEEKED_FLAG,     "peeked-flag")      /* another stream may set the flag at any time */ \
    X(HARMLESS_PEEK,   "harmless-peek")    /* the racing read changed no result in any replay */ \
    X(DROPPED_LOAD,    "dropped-load")     /* no result can depend on a value that is never used */ \
    X(SHUFFLED_LOAD,   "shuffled-load")    /* the storing lane has waited for the loaded value */ \
    X(SHUFFLED_FLAG,   "shuffled-flag")    /* cooperative groups have one lane wait for the others */ \
    X(MATRIX_IN_WARP,  "matrix-in-warp")   /* the whole warp makes such an access at once */ \
    X(TILED_KERNEL,    "tiled-kernel")     /* Triton's compiler places the barriers */ \
    X(COPIED_TILE,     "copied-tile")      /* CuTe and Triton pass cp.async's bytes on with no proxy fence */ \
    X(SPENT_MBARRIER,  "spent-mbarrier")   /* Triton reuses an mbarrier's bytes with no proxy fence */ \
    X(RELEASED_STAGE,  "released-stage")   /* CUTLASS frees a peer's stage by an arrival of block scope */ \
    X(SPECIALIZED,     "specialized-warps") /* producers and consumers each run code of their own */ \
    X(LIBRARY_WARNING, "library-warning")  /* the user cannot change that code */ \
    X(LIBRARY_RACE,    "library-race")     /* likewise, and the memory is the library's too */ \
    /* Uninitialized memory that is harmless. */ \
    X(LIBRARY_SCRATCH, "library-scratch")  /* CUB and Thrust compute on padding, and discard that */ \
    X(BITMAP,          "bitmap")           /* each bit is either set or cleared */ \
    X(STRUCT_PADDING,  "struct-padding")   /* nothing is meant to write padding */ \
    X(ROUND_TRIP,      "round-trip")       /* the host gets back what it sent, and no result */ \
    /* Arithmetic that wraps on purpose. */ \
    X(HASH,            "hash")             /* hashes and generators are made of such operations */ \
    /* What warpcheck cannot see, and so takes to be right. */ \
    X(UNSEEN_WRITES,   "unseen-writes")    /* code that was not checked may have filled the array */ \
    X(UNSEEN_POLL,     "unseen-poll")      /* the host may have waited for the kernel's flag */ \
    X(UNSEEN_WAIT,     "unseen-wait")      /* the host may have waited for its own host function */ \
    /* The consequences of an error that is reported. */ \
    X(STRAY_LOAD,      "after-stray-load")  /* the value that it should have read is unknown */ \
    X(STRAY_STORE,     "after-stray-store") /* the stray store was meant to initialize the gap */ \
    X(REFUSED_CALL,    "after-refusal")     /* so was the refused call */ \
    X(CUT_SHORT,       "after-abort")       /* the rest of the launch was meant to fill the gap */ \
    X(MISLED,          "after-bad-branch")  /* garbage has sent threads the wrong way */ \
    X(DIVERGENCE,      "after-divergence")  /* the barrier that threads missed would have ordered them */ \
    X(RACE,            "after-race")        /* the read came before its write */ \
    X(LONG_ROWS,       "after-long-rows")   /* threads past the end of a row land in the next */ \
    X(BAD_POINTER,     "after-bad-pointer") /* calls refuse the pointer that the kernel was given */ \
    X(WRONG_TYPES,     "after-wrong-types") /* misread arguments lead out of bounds */
// clang-format on

#define X(name, text) EXEMPT_##name,
typedef enum { EXEMPT_NOTHING, EXEMPTIONS(X) EXEMPTION_COUNT } Exemption;
#undef X

typedef uint64_t ExemptionSet; // a bit for each

const char *exemption_name(Exemption exemption);

// Notes that the rule was applied if `applies`, and returns that.
bool exempt(Exemption exemption, bool applies);
// Sets where exempt() notes it: the tally in a checked process, or the report in the command.
void exemptions_note_in(_Atomic ExemptionSet *applied);
