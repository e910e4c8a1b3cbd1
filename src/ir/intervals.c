// Looks at what can run between one barrier and the next. A shared array that such an interval only
// reads, or only uses atomically, has no race in it, so a tiled loop's inner reads need no shadow.
#include "ir/passes.h"

#define ALL_ARRAYS UINT64_MAX
#define SEVERAL_BARRIERS UINT32_MAX

// What lies between an instruction and the barriers that can come next.
typedef struct {
    uint64_t written, plain; // shared arrays, with a bit for each
    uint32_t barrier;        // its position plus one; 0 for none, or SEVERAL_BARRIERS
    bool has_varying_guard;
} Ahead;

// What holds in some interval that an instruction is in.
typedef struct {
    uint64_t racy; // arrays
    bool may_diverge;
} Around;

static uint64_t arrays_touched(const Ir *ir, const Instruction *instruction)
{
    if (!ir_accesses_memory(instruction) ||
        !(instruction->access.roots & (ROOT_PRIVATE | ROOT_UNKNOWN)) ||
        (instruction->access.space != PTX_SPACE_SHARED &&
         instruction->access.space != PTX_SPACE_GENERIC) ||
        instruction->opcode->proxy == PROXY_TEXTURE || !ir_address(instruction))
        return 0;
    Provenance provenance = ir_provenance(ir, ir_address(instruction));
    int array = ir_shared_array(ir, provenance);
    if (array >= 0)
        return 1ULL << array % 64;
    return as_stack_variable(provenance_variable(provenance)) ? 0 : ALL_ARRAYS;
}

// One that names a number of threads may leave others out.
static bool ends_interval(const Instruction *instruction)
{
    return instruction->effect == EFFECT_BARRIER && !ir_barrier_count(instruction);
}

static bool add(Ahead *ahead, Ahead more)
{
    Ahead before = *ahead;
    ahead->written |= more.written;
    ahead->plain |= more.plain;
    ahead->has_varying_guard |= more.has_varying_guard;
    if (more.barrier && more.barrier != ahead->barrier)
        ahead->barrier = ahead->barrier ? SEVERAL_BARRIERS : more.barrier;
    return before.written != ahead->written || before.plain != ahead->plain ||
           before.barrier != ahead->barrier || before.has_varying_guard != ahead->has_varying_guard;
}

// For each instruction, and one more. To free().
static Ahead *look_ahead(const Analyzer *analyzer)
{
    const Ir *ir = analyzer->ir;
    uint64_t copied = 0;
    FOR_EACH (instruction, ir->code)
        copied |=
            instruction->opcode->operation == PTX_cp_async ? arrays_touched(ir, instruction) : 0;

    Ahead *ahead = NEW_ARRAY(Ahead, arrlen(ir->code) + 1);
    for (uint32_t i = 0; i < arrlen(ir->code); i++) {
        const Instruction *instruction = &ir->code[i];
        uint64_t arrays = arrays_touched(ir, instruction);
        ahead[i] = (Ahead){instruction->effect == EFFECT_LOAD ? 0 : arrays,
                           arrays && instruction->access.strength < STRENGTH_ATOMIC ? arrays : 0,
                           ends_interval(instruction) ? i + 1 : 0,
                           uses_of(analyzer, instruction->guard) & VALUE_VARIES};
        // An asynchronous copy may write as late as the wait for it.
        if (OPCODE_IS(instruction->opcode, PTX_cp_async_wait_group, PTX_cp_async_wait_all))
            ahead[i].written = ahead[i].plain = copied;
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t i = (uint32_t)arrlen(ir->code); i-- > 0;) {
            if (falls_through(&ir->code[i]) && !ends_interval(&ir->code[i]))
                has_grown |= add(&ahead[i], ahead[i + 1]);
            if (ir->code[i].effect == EFFECT_BRANCH)
                has_grown |= add(&ahead[i], ahead[ir->code[i].target]);
        }
    }
    return ahead;
}

static bool spread(Around *around, Around more)
{
    bool grows = more.racy & ~around->racy || more.may_diverge > around->may_diverge;
    *around = (Around){around->racy | more.racy, around->may_diverge || more.may_diverge};
    return grows;
}

void find_intervals(Analyzer *analyzer)
{
    FOR_EACH (instruction, analyzer->ir->code)
        instruction->diverges = instruction->effect == EFFECT_BRANCH &&
                                uses_of(analyzer, instruction->guard) & VALUE_VARIES;
    Ir *ir = analyzer->ir;
    uint32_t count = (uint32_t)arrlen(ir->code);
    Ahead *ahead = look_ahead(analyzer);
    Around *around = NEW_ARRAY(Around, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        if (ir->callees) // intervals are not followed across calls
            around[i] = (Around){ALL_ARRAYS, true};
        else if (i == 0 || ends_interval(&ir->code[i - 1]))
            around[i] =
                (Around){ahead[i].written & ahead[i].plain,
                         ahead[i].barrier == SEVERAL_BARRIERS && ahead[i].has_varying_guard};
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t i = 0; i < count; i++) {
            if (falls_through(&ir->code[i]) && !ends_interval(&ir->code[i]))
                spread(&around[i + 1], around[i]);
            if (ir->code[i].effect == EFFECT_BRANCH)
                has_grown |= spread(&around[ir->code[i].target], around[i]);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        Instruction *instruction = &ir->code[i];
        if (ends_interval(instruction))
            instruction->barrier.may_diverge = around[i].may_diverge;
        if (ir_accesses_memory(instruction))
            instruction->access.may_race_in_shared =
                arrays_touched(ir, instruction) & around[i].racy;
    }
    free(around);
    free(ahead);
}
