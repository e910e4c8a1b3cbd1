// Two values of a flag have the same effect if they lead a lane to the same next operation that
// other threads could observe. So a waiter that has missed its value stays stuck, as on a GPU.
#include "cpu/check/wait.h"

#include "cpu/exec/block.h"

enum { MOST_STEPS = 256 };

// A lane's slots, as they would be after running some operations speculatively.
typedef struct {
    Warp *warp;
    uint32_t lane, count;
    struct {
        Slot slot;
        Word value;
    } changes[2 * MOST_STEPS + MAX_OUTPUTS];
} Speculation;

static Word speculated(const Speculation *speculation, Slot slot)
{
    for (uint32_t i = speculation->count; i-- > 0;)
        if (speculation->changes[i].slot == slot)
            return speculation->changes[i].value;
    return speculation->warp->slots[slot].lane[speculation->lane];
}

static void change(Speculation *speculation, Slot slot, Word value)
{
    speculation->changes[speculation->count].slot = slot;
    speculation->changes[speculation->count++].value = value;
}

static void speculate(Speculation *speculation, const Op *op)
{
    Worker *worker = speculation->warp->block->worker;
    Warp *scratch = worker->scratch = worker->scratch ?: warp_new_scratch();
    for (int i = 0; i < op->inputs; i++)
        scratch->slots[i] = words_of(speculated(speculation, op->in[i]));
    warp_evaluate(scratch, op);
    for (int i = 0; i < op->outputs; i++)
        change(speculation, op->out[i], scratch->slots[MAX_INPUTS + i].lane[0]);
}

// A lane's next observable operation, had its wait read `phase`; for NULL, with the value it read.
static const Op *next_effect(Warp *warp, const Op *wait, uint32_t lane, const Phase *phase)
{
    Speculation speculation;
    speculation.warp = warp;
    speculation.lane = lane;
    speculation.count = 0;
    for (int i = 0; phase && i < wait->outputs; i++)
        change(&speculation, wait->out[i], word_of(phase->value, i));

    const Op *op = wait + 1;
    for (int step = 0; step < MOST_STEPS; step++) {
        if (op->kind == OP_BRANCH) {
            op = !op->inputs || (speculated(&speculation, op->in[0]) != 0) != op->mode ? op->target
                                                                                       : op + 1;
            continue;
        }
        if (op->kind == OP_COMPUTE)
            speculate(&speculation, op);
        else if (op->kind == OP_MOVE || op->kind == OP_UNSET)
            change(&speculation, op->out[0], speculated(&speculation, op->in[0]));
        else if (op->kind != OP_FENCE && (op->kind != OP_EFFECT || op->outputs))
            return op;
        step -= op->kind == OP_EFFECT; // so that --coverage, which adds such, changes no verdict
        op++;
    }
    return NULL;
}

const Phase *wait_find_phase(Warp *warp, const Op *op, uint32_t lane, const Signal *signal)
{
    const Phase *phases = signal_phases(signal);
    if (!arrlen(phases) || arrlast(phases).number <= warp->phases_seen)
        return NULL;
    const Op *effect = next_effect(warp, op, lane, NULL);
    FOR_EACH (phase, phases)
        if (phase->number > warp->phases_seen && phase->size == op->access.size &&
            next_effect(warp, op, lane, phase) == effect)
            return phase;
    return NULL;
}

void wait_serve(Warp *warp, const Op *op, uint32_t lane, const Phase *phase)
{
    for (int i = 0; i < op->outputs; i++)
        warp->slots[op->out[i]].lane[lane] = word_of(phase->value, i);
    // Its next poll sees another value, so it is not stuck.
    count_one(&warp->block->worker->changes);
}
