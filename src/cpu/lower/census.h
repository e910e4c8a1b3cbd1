// Where a kernel's code mentions each of its registers and labels.
#pragma once

#include "cpu/lower/code.h"

typedef struct {
    uint32_t first, last;
} Positions;

static inline bool lies_in(Positions inner, Positions outer)
{
    return inner.first >= outer.first && inner.last <= outer.last;
}

typedef struct {
    Positions mentions;
    uint32_t definitions, uses;
    uint32_t defined_at; // last
    bool may_be_unset;   // poisoned with no origin yet, which its next reader would give it
} RegisterCensus;

typedef struct {
    Positions jumps; // `last` is 0 if there is none
    uint32_t position;
} LabelCensus;

typedef struct {
    const Op *ops;
    RegisterCensus *registers;
    LabelCensus *labels;
} Census;

Census census_take(const Code *code);
void census_free(Census *census);

// NULL for a slot that is no register.
static inline RegisterCensus *census_of(const Census *census, Slot slot)
{
    return is_register(slot) ? &census->registers[slot_index(slot)] : NULL;
}

// Whether it holds one value wherever it is used, and that is no unset variable's.
static inline bool census_is_steady(const Census *census, Slot slot)
{
    const RegisterCensus *own = census_of(census, slot);
    return own ? own->definitions == 1 && !own->may_be_unset : slot_tag(slot) == TAG_INPUT;
}

// From an operation to the last branch back to it. Unless it tops a loop, `last` is not past it.
static inline Positions census_loop_at(const Census *census, uint32_t position)
{
    const Op *op = &census->ops[position];
    return (Positions){position, op->kind == OP_LABEL ? census->labels[op->label].jumps.last : 0};
}

// Whether the only way in is from the operation before it.
bool census_is_entered_at_top(const Census *census, Positions loop);
