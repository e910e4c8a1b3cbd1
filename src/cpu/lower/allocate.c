// Gives each register a slot, by a linear scan, and lays out a warp's slots as kernel.h has them.
// Few slots keep a warp in the cache: a kernel may have thousands of registers and dozens alive.
#include "cpu/lower/code.h"
#include "cpu/memory/local.h"

enum { STACK_WORDS_FOR_CALLS = 1 << 16 };

typedef struct {
    uint32_t count;
    uint32_t *spare; // stb_ds array
} Pool;

typedef struct {
    Decoder *decoder;
    bool *is_counter;
    uint32_t *places;              // of each register, in its pool
    uint32_t *inputs;              // of each input among those that are used, plus one
    Pool pools[2];                 // the second is for counters
    uint32_t **starting, **ending; // the registers, for each operation
} Allocator;

// Opens the lifetimes that start at an operation, and then closes those that end there.
static void pass_operation(Allocator *allocator, uint32_t position)
{
    FOR_EACH (index, allocator->starting[position]) {
        Pool *pool = &allocator->pools[allocator->is_counter[*index]];
        allocator->places[*index] = arrlen(pool->spare) ? arrpop(pool->spare) : pool->count++;
    }
    FOR_EACH (index, allocator->ending[position])
        arrput(allocator->pools[allocator->is_counter[*index]].spare, allocator->places[*index]);
    arrfree(allocator->starting[position]);
    arrfree(allocator->ending[position]);
}

// Each callee has slots of its own, which it saves and restores.
static void scan(Allocator *allocator)
{
    Decoder *decoder = allocator->decoder;
    Pool *pool = &allocator->pools[0];
    Callee *callee = NULL;
    for (uint32_t i = 0; i < arrlen(decoder->code.ops); i++) {
        const Op *op = &decoder->code.ops[i];
        bool starts_kernel = op->kind == OP_LABEL && op->label == decoder->ir->start;
        if (op->run == run_enter || starts_kernel) {
            callee = starts_kernel ? NULL : &decoder->kernel->callees[op->label];
            arrfree(pool->spare);
            if (callee)
                callee->first_register = pool->count;
        }
        pass_operation(allocator, i);
        if (callee)
            callee->registers = pool->count - callee->first_register;
    }
}

// Keeps only the inputs that are still used.
static void keep_used_inputs(Allocator *allocator)
{
    Kernel *kernel = allocator->decoder->kernel;
    Input *used = NULL;
    FOR_EACH (op, allocator->decoder->code.ops)
        for (int i = 0; i < op->inputs + op->outputs; i++) {
            Slot slot = i < op->inputs ? op->in[i] : op->out[i - op->inputs];
            if (slot_tag(slot) == TAG_INPUT && !allocator->inputs[slot_index(slot)]) {
                arrput(used, kernel->inputs[slot_index(slot)]);
                allocator->inputs[slot_index(slot)] = (uint32_t)arrlen(used);
            }
        }
    arrfree(kernel->inputs);
    kernel->inputs = used;
}

static void lay_out(Allocator *allocator)
{
    Kernel *kernel = allocator->decoder->kernel;
    keep_used_inputs(allocator);
    kernel->first_input = allocator->decoder->code.mailbox_slots;
    kernel->first_counter = kernel->first_input + (uint32_t)arrlen(kernel->inputs);
    kernel->first_register = kernel->first_counter + allocator->pools[1].count;
    kernel->first_stack = kernel->first_register + allocator->pools[0].count;
    kernel->first_level = kernel->first_stack + allocator->decoder->stack_words;
    FOR_EACH (callee, kernel->callees) {
        callee->first_register += kernel->first_register;
        // A level holds frames, then the return address, then the saved registers.
        kernel->level_slots =
            MAX(kernel->level_slots, kernel->level_frames + 1 + callee->registers);
    }
    if (kernel->level_slots)
        kernel->max_depth =
            MIN(MAX(STACK_WORDS_FOR_CALLS / kernel->level_slots, 16), MAX_DEPTH - 1);
}

static Slot final_slot(const Allocator *allocator, Slot slot)
{
    const Kernel *kernel = allocator->decoder->kernel;
    uint32_t index = slot_index(slot);
    switch (slot_tag(slot)) {
    case TAG_REGISTER:
        return allocator->places[index] +
               (allocator->is_counter[index] ? kernel->first_counter : kernel->first_register);
    case TAG_INPUT:
        return kernel->first_input + allocator->inputs[index] - 1;
    case TAG_STACK:
        return kernel->first_stack + index;
    default:
        return mailbox(index);
    }
}

// --- Liveness, and which registers affect loops

static Lifetime *find_lifetimes(const Code *code, const uint32_t *positions)
{
    Exits *exits = NEW_ARRAY(Exits, arrlen(code->ops));
    Mention *mentions = NULL;
    for (uint32_t i = 0; i < arrlen(code->ops); i++) {
        const Op *op = &code->ops[i];
        exits[i] = op->kind == OP_BRANCH ? (Exits){positions[op->label], op->inputs}
                                         : (Exits){NO_POSITION, op->kind != OP_STOP};
        for (int k = 0; k < op->inputs + op->outputs; k++) {
            Slot slot = k < op->inputs ? op->in[k] : op->out[k - op->inputs];
            if (is_register(slot))
                arrput(mentions,
                       ((Mention){slot_index(slot), i,
                                  .kind = k < op->inputs ? MENTION_READS : MENTION_SETS}));
        }
    }
    Cfg graph = cfg_build(exits, (uint32_t)arrlen(code->ops));
    Lifetime *lifetimes = cfg_lifetimes(&graph, mentions, code->registers);
    cfg_free(&graph);
    arrfree(mentions);
    free(exits);
    return lifetimes;
}

// For each register, whether it may affect a loop's end or its effects. To free().
static bool *find_steering(const Code *code, const uint32_t *positions, uint32_t kernel_start)
{
    bool *steers = NEW_ARRAY(bool, code->registers);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t i = (uint32_t)arrlen(code->ops), loop_start = UINT32_MAX; i-- > 0;) {
            const Op *op = &code->ops[i];
            loop_start = op->kind == OP_BRANCH ? MIN(loop_start, positions[op->label]) : loop_start;
            bool counts = op->kind > OP_UNSET;
            for (int k = 0; k < op->outputs; k++)
                counts |= !is_register(op->out[k]) || steers[slot_index(op->out[k])];
            for (int k = 0; counts && (loop_start <= i || i < kernel_start) && k < op->inputs; k++)
                if (is_register(op->in[k]) && !steers[slot_index(op->in[k])])
                    has_grown = steers[slot_index(op->in[k])] = true;
        }
    }
    return steers;
}

void allocate(Decoder *decoder)
{
    Code *code = &decoder->code;
    uint32_t *positions = NEW_ARRAY(uint32_t, code->labels);
    FOR_EACH (op, code->ops)
        if (op->kind == OP_LABEL)
            positions[op->label] = (uint32_t)(op - code->ops);
    uint32_t kernel_start = positions[decoder->ir->start];
    bool *steers = find_steering(code, positions, kernel_start);
    Lifetime *lifetimes = find_lifetimes(code, positions);
    Allocator allocator = {
        .decoder = decoder,
        .is_counter = NEW_ARRAY(bool, code->registers),
        .places = NEW_ARRAY(uint32_t, code->registers),
        .inputs = NEW_ARRAY(uint32_t, arrlen(decoder->kernel->inputs)),
        .starting = NEW_ARRAY(uint32_t *, arrlen(code->ops)),
        .ending = NEW_ARRAY(uint32_t *, arrlen(code->ops)),
    };
    for (uint32_t index = 0; index < code->registers; index++) {
        const Lifetime *lifetime = &lifetimes[index];
        if (lifetime->start > lifetime->end)
            continue;
        allocator.is_counter[index] = !steers[index] && lifetime->start >= kernel_start;
        arrput(allocator.starting[lifetime->start], index);
        arrput(allocator.ending[lifetime->end], index);
    }
    scan(&allocator);
    lay_out(&allocator);

    FOR_EACH (op, code->ops) {
        for (int i = 0; i < MAX_INPUTS; i++)
            op->in[i] = i < op->inputs ? final_slot(&allocator, op->in[i]) : 0;
        for (int i = 0; i < MAX_OUTPUTS; i++)
            op->out[i] = i < op->outputs ? final_slot(&allocator, op->out[i]) : 0;
    }

    free(positions);
    free(steers);
    arrfree(allocator.pools[0].spare);
    arrfree(allocator.pools[1].spare);
    free(lifetimes);
    free(allocator.is_counter);
    free(allocator.places);
    free(allocator.inputs);
    free(allocator.starting);
    free(allocator.ending);
}
