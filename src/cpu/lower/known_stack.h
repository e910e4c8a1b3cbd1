// Which words of the stack hold a constant or an argument, as one pass goes through the code.
//
// An unoptimised build passes pointers and memory orders through structs on the stack. Knowing
// those turns its accesses into moves, through which a value can be traced to the branch that it
// decides.
#pragma once

#include "cpu/lower/code.h"

typedef struct {
    const Decoder *decoder;
    Slot *words;           // an input for each, or 0 where none is known
    uint32_t *changed;     // stb_ds array: the words that have been set, in order
    uint32_t forgotten;    // none of the words before this position there is known
    uint32_t *first_jump;  // for each label: the length of that array at the first branch there
    bool *is_reached_late; // for each label: by a branch that goes back, or by a call
    bool is_reachable;
} KnownStack;

KnownStack known_stack_new(const Decoder *decoder);
void known_stack_free(KnownStack *stack);

// Takes note of the next operation that is kept.
void known_stack_pass(KnownStack *stack, const Op *op);
// The input that a slot holds at this point, or else the slot itself.
Slot known_stack_read(const KnownStack *stack, Slot slot);
