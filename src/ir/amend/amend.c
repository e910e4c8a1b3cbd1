// Writes the instructions of each change into the code.
#include "ir/amend/amender.h"

static const char *by_size(uint32_t bytes, const char *half, const char *word, const char *wide)
{
    return bytes <= 2 ? half : bytes == 4 ? word : wide;
}

// A copy of a register as it is now. Any other operand never changes.
static PtxOperand keep(Amender *amender, PtxOperand operand)
{
    if (ptx_has_items(&operand)) {
        operand.items = ir_copy_operands(amender->ir, operand.items, operand.count);
        for (uint32_t i = 0; i < operand.count; i++)
            operand.items[i] = keep(amender, operand.items[i]);
    }
    if (operand.kind != PTX_REGISTER)
        return operand;
    PtxType type = amender->ir->registers[operand.index];
    PtxOperand copy = ir_new_register(amender->ir, type);
    EMIT(amender, opcode_named(by_size(type.bytes, "mov.b16", "mov.b32", "mov.b64")), copy,
         operand);
    return copy;
}

// --- Barriers and fences

static PtxOperand special(Amender *amender, const char *name)
{
    PtxOperand value = ir_new_register(amender->ir, WORD);
    EMIT(amender, opcode_named("mov.u32"), value, {PTX_SYMBOL, .name = name});
    return value;
}

// The first thread of each block counts itself in, and waits for the next multiple of the blocks.
static void emit_wait_for_blocks(Amender *amender)
{
    Ir *ir = amender->ir;
    PtxOperand thread = special(amender, "%tid.x"),
               blocks = ir_integer((int64_t)amender->amendments->blocks);
    thread = compute(amender, "or.b32", WORD, thread, special(amender, "%tid.y"));
    thread = compute(amender, "or.b32", WORD, thread, special(amender, "%tid.z"));
    PtxOperand is_idle = compute(amender, "setp.ne.u32", PREDICATE, thread, ir_integer(0));
    uint32_t skip = next_position(amender);
    emit_branch(amender, is_idle, 0);

    PtxOperand base = ir_new_register(ir, ADDRESS), seen = ir_new_register(ir, WORD);
    EMIT(amender, opcode_named("mov.b64"), base, ir_integer((int64_t)amender->amendments->counter));
    PtxOperand goal = compute(amender, "atom.add.release.gpu.global.u32", WORD,
                              ir_place(ir, base, 0), ir_integer(1));
    goal = compute(amender, "div.u32", WORD, goal, blocks);
    goal = compute(amender, "add.u32", WORD, goal, ir_integer(1));
    goal = compute(amender, "mul.lo.u32", WORD, goal, blocks);
    uint32_t poll = next_position(amender);
    EMIT(amender, opcode_named("ld.acquire.gpu.global.u32"), seen, ir_place(ir, base, 0));
    emit_branch(amender, compute(amender, "setp.lt.u32", PREDICATE, seen, goal), poll);
    amender->code[skip].target = next_position(amender);
}

static void emit_barrier(Amender *amender, Reach reach)
{
    if (reach == REACH_WARP) {
        EMIT(amender, opcode_named("bar.warp.sync"), ir_integer(UINT32_MAX));
        return;
    }
    if (reach == REACH_CLUSTER) {
        emit_bare(amender, "barrier.cluster.arrive");
        emit_bare(amender, "barrier.cluster.wait");
        return;
    }
    EMIT(amender, opcode_named("bar.sync"), ir_integer(0));
    if (reach == REACH_GRID) {
        emit_wait_for_blocks(amender);
        EMIT(amender, opcode_named("bar.sync"), ir_integer(0));
    }
}

static void emit_group_change(Amender *amender, const CodeChange *change)
{
    if (change->kind == CHANGE_COMMIT || change->commits)
        emit_bare(amender, group_instructions(change->agent).commit);
    if (change->kind == CHANGE_GROUP_WAIT)
        EMIT(amender, opcode_named(group_instructions(change->agent).wait), ir_integer(0));
}

// --- Work that is put off until after a barrier

static void set_due(Amender *amender, Work *work, bool is_due)
{
    EMIT(amender, opcode_named("mov.pred"), work->is_due, ir_integer(is_due));
}

static void emit_store_when_due(Amender *amender, Work *work)
{
    Instruction store = amender->ir->code[work->application.subject];
    store.operands = ir_copy_operands(amender->ir, (PtxOperand[]){work->address, work->value}, 2);
    store.operand_count = 2;
    store.guard = ir_copy_operands(amender->ir, &work->is_due, 1);
    emit(amender, store);
    set_due(amender, work, false);
}

// The threads that skip the `if` join the others at the barrier, and then skip its second half.
static void emit_barrier_across_if(Amender *amender, Work *work)
{
    set_due(amender, work, true);
    emit_barrier(amender, work->amendment->change.reach);
    PtxOperand skips = ir_new_register(amender->ir, PREDICATE);
    EMIT(amender, opcode_named("not.pred"), skips, work->is_due);
    set_due(amender, work, false);
    emit_branch(amender, skips, 0); // amend() sets the target
}

// --- Flags

void emit_word_atomic(Amender *amender, const Instruction *access, Modifier operation,
                      PtxOperand result, PtxOperand value)
{
    Opcode atomic = {.operation = PTX_atom,
                     .types = {operation == MOD_add ? TYPE_u32 : TYPE_b32},
                     .space = access->opcode->space};
    EMIT(amender, opcode_make(opcode_with(atomic, operation, true)), result, *ir_address(access),
         value)
        ->guard = access->guard;
}

// --- Updates

static PtxOperand address_in(Amender *amender, const PtxOperand *place)
{
    PtxOperand base = *place->items;
    bool is_narrow = base.kind == PTX_REGISTER && amender->ir->registers[base.index].bytes == 4;
    PtxOperand wide = ir_new_register(amender->ir, ADDRESS);
    EMIT(amender, opcode_named(is_narrow ? "cvt.u64.u32" : "mov.b64"), wide, base);
    return compute(amender, "add.u64", ADDRESS, wide, ir_integer(place->integer));
}

static void emit_update_load(Amender *amender, Work *work, Instruction load)
{
    work->start = next_position(amender);
    work->address = address_in(amender, ir_address(&load));
    Opcode opcode = {.operation = PTX_ld,
                     .types = {opcode_type(load.opcode)},
                     .space = load.opcode->space,
                     .order = SEMANTICS_RELAXED,
                     .scope = SCOPE_DEVICE,
                     .has_scope = true};
    load.opcode = opcode_make(opcode);
    emit(amender, load);
    work->value = keep(amender, *load.operands);
}

// A sum adds what the thread has added, which holds even if the load was hoisted out of a loop.
// Any other update swaps, and starts again if the value has changed. So does a sum whose old value
// is used, which thereby gets the value that an atomic would return. Two addresses are no update.
static void emit_update_store(Amender *amender, Work *work, const Instruction *store)
{
    const CodeChange *change = &work->amendment->change;
    uint8_t bytes = change->update.bytes;
    PtxOperand place = store->operands[0], value = store->operands[1], old = work->value;
    PtxOperand is_same =
        compute(amender, "setp.eq.u64", PREDICATE, address_in(amender, &place), work->address);
    emit_branch(amender, is_same, next_position(amender) + 2);
    emit_bare(amender, "trap");

    Opcode atomic = {.operation = PTX_atom, .space = store->opcode->space};
    PtxOperand seen = ir_new_register(amender->ir, (PtxType){'b', MAX(bytes, 2)});
    if (change->update.kind == UPDATE_ADD && bytes >= 4 &&
        !(change->update.is_used && change->update.can_repeat)) {
        bool is_float = change->update.is_float, is_wide = bytes == 8;
        atomic.types[0] = is_float  ? (is_wide ? TYPE_f64 : TYPE_f32)
                          : is_wide ? TYPE_u64
                                    : TYPE_u32;
        EMIT(amender, opcode_make((Opcode){.operation = PTX_sub, .types = {atomic.types[0]}}), old,
             value, old);
        EMIT(amender, opcode_make(opcode_with(atomic, MOD_add, true)), seen, place, old);
        EMIT(amender, opcode_named(is_wide ? "mov.b64" : "mov.b32"), old, value);
        return;
    }
    atomic.types[0] = bytes == 1   ? TYPE_b8
                      : bytes == 2 ? TYPE_b16
                      : bytes == 4 ? TYPE_b32
                                   : TYPE_b64;
    EMIT(amender, opcode_make(opcode_with(atomic, MOD_cas, true)), seen, place, old, value);
    const char *compare = by_size(bytes, "setp.ne.b16", "setp.ne.b32", "setp.ne.b64");
    emit_branch(amender, compute(amender, compare, PREDICATE, seen, old), work->start);
}

// --- Making the changes

static bool inserts(const Work *work)
{
    return work->amendment->change.kind >= CHANGE_BARRIER;
}

// False if the change leaves the instruction alone.
static bool emit_altered(Amender *amender, Work *work, uint32_t position)
{
    const CodeChange *change = &work->amendment->change;
    Instruction instruction = amender->ir->code[position];
    amender->site = instruction.site;
    if (change->kind == CHANGE_ATOMIC && position == work->application.first) {
        emit_update_load(amender, work, instruction);
        return true;
    }
    if (change->kind == CHANGE_TEST_AND_SET && position == work->application.first) {
        const PtxOperand *taken = &amender->ir->code[work->application.subject].operands[1];
        emit_word_atomic(amender, &instruction, MOD_exch, *instruction.operands,
                         ir_integer((int64_t)constant_of(amender->ir, taken).bits));
        return true;
    }
    if (primitive_is_lock(change->primitive) && position == work->application.first)
        work->address = keep(amender, *ir_address(&instruction));
    if (position != work->application.subject)
        return false;
    Opcode opcode = *instruction.opcode;
    switch (change->kind) {
    case CHANGE_WAIT_COUNT:
        EMIT(amender, instruction.opcode, ir_integer(change->count))->guard = instruction.guard;
        return true;
    case CHANGE_WIDER_SCOPE:
        opcode.scope = SCOPE_DEVICE;
        instruction.opcode = opcode_make(opcode);
        emit(amender, instruction);
        return true;
    case CHANGE_ATOMIC:
        emit_update_store(amender, work, &instruction);
        return true;
    case CHANGE_ATOMIC_READ:
        emit_word_atomic(amender, &instruction, MOD_add, *instruction.operands, ir_integer(0));
        return true;
    case CHANGE_ATOMIC_WRITE:
        emit_word_atomic(amender, &instruction, MOD_exch, ir_new_register(amender->ir, WORD),
                         instruction.operands[1]);
        return true;
    case CHANGE_AWAIT:
        emit_arrival_that_waits(amender, instruction);
        return true;
    case CHANGE_SPLIT:
        work->address = keep(amender, instruction.operands[0]);
        work->value = keep(amender, instruction.operands[1]);
        set_due(amender, work, true);
        arrlast(amender->code).guard = instruction.guard;
        return true;
    default:
        return change->kind == CHANGE_NO_BARRIER || change->kind == CHANGE_TEST_AND_SET;
    }
}

static void emit_original(Amender *amender, uint32_t position)
{
    amender->homes[position] = next_position(amender);
    FOR_EACH (work, amender->works)
        if (emit_altered(amender, work, position))
            return;
    if (amender->ir->code[position].effect == EFFECT_BRANCH)
        arrput(amender->branches, position);
    emit(amender, amender->ir->code[position]);
}

static void emit_inserted(Amender *amender, Work *work)
{
    const CodeChange *change = &work->amendment->change;
    work->start = next_position(amender);
    amender->site = work->amendment->site;
    if (change->kind == CHANGE_COPY_WAIT)
        emit_bare(amender, "cp.async.wait_all");
    if (change->kind == CHANGE_FENCE)
        emit_bare(amender, change->reach == REACH_GRID ? "membar.gl" : "membar.cta");
    if (change->kind == CHANGE_PROXY_FENCE)
        emit_bare(amender, "fence.proxy.async");
    if (change->kind == CHANGE_GROUP_WAIT || change->kind == CHANGE_COMMIT)
        emit_group_change(amender, change);
    if (change->if_line)
        emit_barrier_across_if(amender, work);
    else if (change->kind == CHANGE_BARRIER || change->kind == CHANGE_SPLIT)
        emit_barrier(amender, change->reach);
    if (change->kind == CHANGE_SPLIT)
        emit_store_when_due(amender, work);
    if (change->ends_with_barrier)
        emit_barrier(amender, change->reach);
    if (change->kind == CHANGE_MOVE) {
        emit_preparations(amender, &work->application);
        for (uint32_t at = work->application.first; at <= work->application.subject; at++)
            emit_original(amender, at);
    } else if (primitive_is_lock(change->primitive)) {
        emit_unlock(amender, work);
    } else if (change->kind >= CHANGE_REPEAT) {
        emit_copy(amender, work);
    }
    work->end = next_position(amender);
}

// The change that takes an instruction elsewhere, or NULL.
static const Work *mover_of(const Amender *amender, uint32_t position)
{
    FOR_EACH (work, amender->works)
        if (work->amendment->change.kind == CHANGE_MOVE && position >= work->application.first &&
            position <= work->application.subject)
            return work;
    return NULL;
}

// Where a branch from an old position to an old target now leads.
static uint32_t new_target(const Amender *amender, uint32_t branch, uint32_t target)
{
    const Work *mover = mover_of(amender, branch);
    if (mover)
        return target > mover->application.subject ? mover->end : amender->homes[target];
    FOR_EACH (work, amender->works) {
        const Application *split = &work->application;
        if (work->amendment->change.if_line && branch >= split->first &&
            branch < split->where.position && target == amender->ir->code[split->first].target)
            return work->start + 1;
    }
    FOR_EACH (work, amender->works) {
        const Insertion *where = &work->application.where;
        bool is_inside = branch >= where->first && branch <= where->last;
        if (inserts(work) && where->position == target &&
            (where->entry == FROM_ANYWHERE || is_inside == (where->entry == FROM_INSIDE)))
            return work->start;
    }
    return amender->places[target];
}

// At one position, what ends an inner statement comes first, and a barrier last.
static int compare_works(const void *first, const void *second)
{
    const Work *a = first, *b = second;
    const Insertion *one = &a->application.where, *other = &b->application.where;
    return (int)(one->position - other->position)
               ?: (int)one->entry - (int)other->entry
                      ?: (int)(other->first - one->first)
                             ?: (int)b->amendment->change.kind - (int)a->amendment->change.kind;
}

void amend(Ir *ir, const Amendments *amendments)
{
    uint32_t count = (uint32_t)arrlen(ir->code);
    Amender amender = {ir, amendments, .homes = NEW_ARRAY(uint32_t, count),
                       .places = NEW_ARRAY(uint32_t, count)};
    for (size_t i = 0; i < amendments->count; i++)
        FOR_EACH (application, amendments->all[i]->applications)
            arrput(amender.works, ((Work){amendments->all[i], *application,
                                          .is_due = ir_new_register(ir, PREDICATE)}));
    if (amender.works)
        qsort(amender.works, arrlenu(amender.works), sizeof(Work), compare_works);

    uint32_t start = 0;
    for (uint32_t position = 0; position < count; position++) {
        amender.site = ir->code[position].site;
        start = position == ir->start ? next_position(&amender) : start;
        FOR_EACH (work, amender.works)
            if (position == ir->start &&
                (work->amendment->change.kind == CHANGE_SPLIT || work->amendment->change.if_line))
                set_due(&amender, work, false);
        FOR_EACH (work, amender.works)
            if (inserts(work) && work->application.where.position == position)
                emit_inserted(&amender, work);
        amender.places[position] = next_position(&amender);
        if (!mover_of(&amender, position))
            emit_original(&amender, position);
    }
    FOR_EACH (branch, amender.branches)
        amender.code[amender.homes[*branch]].target =
            new_target(&amender, *branch, ir->code[*branch].target);
    FOR_EACH (work, amender.works) {
        const Application *made = &work->application;
        if (work->amendment->change.if_line)
            amender.code[work->end - 1].target =
                new_target(&amender, made->where.position, ir->code[made->first].target);
        if (made->resumes)
            amender.code[work->end - 1].target =
                new_target(&amender, made->resumes - 1, made->resumes);
    }

    uint32_t *same = NEW_ARRAY(uint32_t, arrlen(amender.code));
    for (uint32_t i = 0; i < arrlen(amender.code); i++)
        same[i] = i;
    ir->start = start;
    ir_replace_code(ir, amender.code, same);
    free(same);
    free(amender.homes);
    free(amender.places);
    arrfree(amender.works);
    arrfree(amender.branches);
}
