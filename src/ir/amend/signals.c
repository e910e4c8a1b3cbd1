// Writes the changes that add to a kernel's own synchronization.
#include "ir/amend/amender.h"

// --- Signals and waits

bool ir_uses_primitive(const Instruction *instruction, Primitive primitive)
{
    const Opcode *opcode = instruction->opcode;
    if (primitive == PRIMITIVE_NAMED_BARRIER)
        return instruction->effect == EFFECT_BARRIER && ir_barrier_count(instruction) &&
               !ir_result(instruction);
    if (primitive == PRIMITIVE_MBARRIER)
        return OPCODE_IS(opcode, PTX_mbarrier_arrive, PTX_mbarrier_test_wait,
                         PTX_mbarrier_try_wait);
    return primitive && ir_accesses_memory(instruction) &&
           (OPCODE_IS(opcode, PTX_atom, PTX_red) || opcode->order > SEMANTICS_WEAK);
}

// `arrival` has the barrier's address, and any count.
static void emit_mbarrier_wait(Amender *amender, Instruction arrival)
{
    arrival.operands = ir_copy_operands(amender->ir, arrival.operands, arrival.operand_count);
    if (arrival.operands->kind != PTX_REGISTER)
        *arrival.operands = ir_new_register(amender->ir, ADDRESS);
    emit(amender, arrival);
    Opcode test = {
        .operation = PTX_mbarrier_test_wait, .types = {TYPE_b64}, .space = arrival.opcode->space};
    PtxOperand is_over = ir_new_register(amender->ir, PREDICATE),
               goes_on = ir_new_register(amender->ir, PREDICATE);
    uint32_t poll = next_position(amender);
    EMIT(amender, opcode_make(test), is_over, arrival.operands[1], arrival.operands[0]);
    EMIT(amender, opcode_named("not.pred"), goes_on, is_over);
    emit_branch(amender, goes_on, poll);
}

void emit_arrival_that_waits(Amender *amender, Instruction arrival)
{
    if (arrival.effect != EFFECT_BARRIER) {
        emit_mbarrier_wait(amender, arrival);
        return;
    }
    arrival.opcode = opcode_named("bar.sync");
    emit(amender, arrival);
}

// An operation on the count that `model` accesses.
static Opcode on_count(const Instruction *model, PtxOperation operation, MemoryOrder order)
{
    return (Opcode){.operation = operation,
                    .types = {element_bytes(model) == 8 ? TYPE_u64 : TYPE_u32},
                    .space = model->opcode->space,
                    .order = order,
                    .scope = model->opcode->has_scope ? model->opcode->scope : SCOPE_DEVICE,
                    .has_scope = true};
}

// A latch opens at 0. A semaphore is taken by counting it down from anything else.
static void emit_wait_for_count(Amender *amender, const Instruction *signal, Primitive primitive)
{
    bool is_wide = element_bytes(signal) == 8;
    PtxType type = is_wide ? ADDRESS : WORD;
    const char *differs = is_wide ? "setp.ne.b64" : "setp.ne.b32";
    PtxOperand count = ir_new_register(amender->ir, type), place = *ir_address(signal);
    uint32_t poll = next_position(amender);
    EMIT(amender, opcode_make(on_count(signal, PTX_ld, SEMANTICS_ACQUIRE)), count, place);
    const char *goes_on = primitive == PRIMITIVE_LATCH ? differs
                          : is_wide                    ? "setp.eq.b64"
                                                       : "setp.eq.b32";
    emit_branch(amender, compute(amender, goes_on, PREDICATE, count, ir_integer(0)), poll);
    if (primitive == PRIMITIVE_LATCH)
        return;
    PtxOperand less = compute(amender, is_wide ? "sub.u64" : "sub.u32", type, count, ir_integer(1)),
               seen = ir_new_register(amender->ir, type);
    Opcode swap = opcode_with(on_count(signal, PTX_atom, SEMANTICS_ACQUIRE), MOD_cas, true);
    swap.types[0] = is_wide ? TYPE_b64 : TYPE_b32;
    EMIT(amender, opcode_make(swap), seen, place, count, less);
    emit_branch(amender, compute(amender, differs, PREDICATE, seen, count), poll);
}

static void emit_wait(Amender *amender, const Instruction *signal, Primitive primitive)
{
    if (primitive <= PRIMITIVE_MBARRIER)
        emit_arrival_that_waits(amender, *signal);
    else
        emit_wait_for_count(amender, signal, primitive);
}

static void emit_signal(Amender *amender, Instruction wait, Primitive primitive)
{
    if (primitive == PRIMITIVE_NAMED_BARRIER) {
        wait.opcode = opcode_named("bar.arrive");
        emit(amender, wait);
        return;
    }
    PtxOperand old = ir_new_register(amender->ir, (PtxType){'b', element_bytes(&wait)});
    Opcode arrival = {
        .operation = PTX_mbarrier_arrive, .types = {TYPE_b64}, .space = wait.opcode->space};
    Opcode sum = opcode_with(on_count(&wait, PTX_atom, SEMANTICS_RELEASE), MOD_add, true);
    if (primitive == PRIMITIVE_MBARRIER)
        EMIT(amender, opcode_make(arrival), old, *ir_address(&wait));
    else
        EMIT(amender, opcode_make(sum), old, *ir_address(&wait),
             ir_integer(primitive == PRIMITIVE_LATCH ? -1 : 1));
}

// On a way out, it is only for the threads that take that.
void emit_unlock(Amender *amender, const Work *work)
{
    const Instruction *way_out = &amender->ir->code[work->application.where.position];
    uint32_t skip = next_position(amender);
    bool has_skip = work->amendment->change.placement == PLACED_AT && way_out->guard;
    if (has_skip)
        emit(amender, ir_jump_unless(amender->ir, way_out, 0));
    Instruction wait = amender->ir->code[work->application.first];
    bool is_ticket = work->amendment->change.primitive == PRIMITIVE_TICKET_LOCK;
    wait.operands = ir_copy_operands(amender->ir, &work->address, 1);
    wait.operand_count = 1;
    wait.guard = NULL;
    emit_bare(amender, "membar.gl");
    emit_word_atomic(amender, &wait, is_ticket ? MOD_add : MOD_exch,
                     ir_new_register(amender->ir, WORD), ir_integer(is_ticket));
    if (has_skip)
        amender->code[skip].target = next_position(amender);
}

// --- Statements at other places

void emit_preparations(Amender *amender, const Application *application)
{
    uint32_t *positions = NULL;
    if (ir_find_preparations(amender->ir, application, &positions))
        FOR_EACH (position, positions)
            emit(amender, amender->ir->code[*position]);
    arrfree(positions);
}

// For a signal or a wait, the copy finds the primitive as its counterpart's statement does. It ends
// where that would use it. A path that uses another, as libcu++ has for other memory, traps.
void emit_copy(Amender *amender, const Work *work)
{
    const CodeChange *change = &work->amendment->change;
    uint32_t first = work->application.first, size = work->application.subject + 1 - first;
    uint32_t *homes = NEW_ARRAY(uint32_t, size + 1), *branches = NULL;
    emit_preparations(amender, &work->application);
    for (uint32_t i = 0; i < size; i++) {
        Instruction instruction = amender->ir->code[first + i];
        homes[i] = next_position(amender);
        if (ir_uses_primitive(&instruction, change->primitive)) {
            if (change->kind == CHANGE_SIGNAL)
                emit_signal(amender, instruction, change->primitive);
            else
                emit_wait(amender, &instruction, change->primitive);
            instruction = jump_to(first + size, NULL, amender->site);
        } else if (change->primitive && instruction.effect == EFFECT_ATOMIC) {
            emit_bare(amender, "trap");
            continue;
        }
        if (instruction.effect == EFFECT_BRANCH)
            arrput(branches, next_position(amender));
        emit(amender, instruction);
    }
    homes[size] = next_position(amender);
    FOR_EACH (branch, branches)
        amender->code[*branch].target = homes[MIN(amender->code[*branch].target - first, size)];
    if (work->application.resumes)
        emit(amender, jump_to(0, NULL, amender->site)); // amend() sets the target
    arrfree(branches);
    free(homes);
}
