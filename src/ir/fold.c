// Propagates constants through registers and cells. That resolves frame accesses to fixed places,
// and removes the branches that never run. An unoptimized cuda::atomic, for example, switches over
// every memory order, and only one of them may count.
//
// A value that is set in one place holds its constant everywhere, because `unset` counts as a
// setting. Any other is known only along the way: where paths join, what was set since they parted
// is forgotten, and at the top of a loop all is.
#include "ir/passes.h"

enum { MOST_ROUNDS = 8 };

// The part of a cell that its constant was stored to. An 8-byte store is kept in its first cell.
typedef struct {
    uint8_t first, bytes;
} Part;

typedef struct {
    Ir *ir;
    uint8_t *settings;    // of each register: 0, 1, or 2 for more
    Part *parts;          // of each value
    uint32_t *changed;    // stb_ds array: the values that are known along the way, in order
    uint32_t forgotten;   // none before this index of `changed` is still known
    uint32_t *first_jump; // for each position: the length of `changed` at the first branch there
    bool *is_dropped;     // each position
} Folder;

static void forget_since(Folder *folder, uint32_t index)
{
    for (size_t i = MAX(index, folder->forgotten); i < arrlenu(folder->changed); i++)
        folder->ir->constants[folder->changed[i]].is_known = false;
    if (index <= folder->forgotten)
        folder->forgotten = (uint32_t)arrlen(folder->changed);
}

static void set(Folder *folder, uint32_t value, Constant constant)
{
    folder->ir->constants[value] = constant;
    if (constant.is_known &&
        (value >= arrlen(folder->ir->registers) || folder->settings[value] > 1))
        arrput(folder->changed, value);
}

// --- Loads and stores

// Rewrites a transfer to name its variable, if its address is a valid constant one.
static void resolve_address(Folder *folder, Instruction *transfer)
{
    const Opcode *opcode = transfer->opcode;
    bool loads = opcode->operation == PTX_ld;
    const PtxOperand *address = ir_operand(transfer, loads);
    Constant place = constant_of(folder->ir, address);
    const PtxVariable *variable = place.is_known ? place.variable : NULL;
    uint32_t size = transfer_bytes(transfer);
    if (!variable || !size || address->kind != PTX_ADDRESS)
        return;
    bool is_frame = variable->space == PTX_SPACE_LOCAL,
         is_passed = variable->space == PTX_SPACE_PASSED;
    bool suits = opcode->space == PTX_SPACE_GENERIC || opcode->space == PTX_SPACE_PARAM ||
                 opcode->space == variable->space;
    uint64_t limit = is_passed ? ROUND_UP(variable->size, 4) : variable->size;
    if (is_frame && as_stack_variable(variable)->may_be_outlived &&
        !site_is_within(transfer->site, variable->name))
        return;
    if (!suits || place.bits < variable->lead ||
        !(is_frame || is_passed || (variable->space == PTX_SPACE_PARAM && loads)) ||
        place.bits >= limit || place.bits + size > limit ||
        place.bits % (is_frame ? size : MIN(size, variable->align)))
        return;
    transfer->effect = EFFECT_COMPUTE;
    transfer->operands[loads] =
        ir_place(folder->ir, (PtxOperand){PTX_VARIABLE, .variable = variable}, (int64_t)place.bits);
    transfer->opcode = opcode_make((Opcode){
        .operation = opcode->operation,
        .space = variable->space == PTX_SPACE_PARAM ? PTX_SPACE_PARAM : PTX_SPACE_LOCAL,
        .vector = opcode->vector,
        .types = {opcode_type(opcode)},
    });
}

static Constant load_cell(const Folder *folder, const Instruction *load, uint32_t element)
{
    const PtxOperand *address = &load->operands[1];
    uint64_t bytes = element_bytes(load), offset = (uint64_t)address->integer + element * bytes;
    uint32_t cell = cell_at(address->items->variable, offset);
    if (cell == NO_VALUE || folder->parts[cell].first != offset % 4 ||
        folder->parts[cell].bytes < bytes)
        return (Constant){0};
    return constant_as(folder->ir->constants[cell], opcode_type(load->opcode));
}

static void store_cells(Folder *folder, const Instruction *store)
{
    const PtxVariable *variable = store->operands->items->variable;
    uint64_t offset = (uint64_t)store->operands->integer, bytes = element_bytes(store);
    uint32_t before = cell_at(variable, offset - 4);
    if (before != NO_VALUE && folder->parts[before].bytes > 4)
        set(folder, before, (Constant){0});
    for (uint64_t at = offset; at < offset + transfer_bytes(store); at += MIN(bytes, 4))
        if (cell_at(variable, at) != NO_VALUE)
            set(folder, cell_at(variable, at), (Constant){0});

    const PtxOperand *source = ir_operand(store, 1);
    if (store->guard || (ptx_has_items(source) && source->count != store->opcode->vector))
        return;
    FOR_ITEMS (item, source) {
        uint32_t cell = cell_at(variable, offset);
        Constant stored = constant_as(constant_of(folder->ir, item), opcode_type(store->opcode));
        if (cell != NO_VALUE &&
            !(stored.bits && TYPES[opcode_type(store->opcode)].type.class == 'f')) {
            set(folder, cell, stored);
            folder->parts[cell] = (Part){offset % 4, (uint8_t)bytes};
        }
        offset += bytes;
    }
}

static bool may_write_stack(const Instruction *instruction)
{
    PtxSpace space = instruction->opcode->space;
    return instruction->effect == EFFECT_CALL ||
           (instruction->effect == EFFECT_STORE && space != PTX_SPACE_GLOBAL &&
            space != PTX_SPACE_SHARED);
}

static void follow(Folder *folder, Instruction *instruction)
{
    if (OPCODE_IS(instruction->opcode, PTX_ld, PTX_st) && !is_fixed_transfer(instruction))
        resolve_address(folder, instruction);
    if (may_write_stack(instruction))
        forget_since(folder, 0);
    const PtxOperand *result = ir_result(instruction);
    if (!result) {
        if (is_fixed_transfer(instruction))
            store_cells(folder, instruction);
        return;
    }
    uint32_t element = 0;
    FOR_ITEMS (item, result) {
        Constant constant = {0};
        bool is_elementwise = item == result || result->count == instruction->opcode->vector;
        if (is_fixed_transfer(instruction) && is_elementwise)
            constant = load_cell(folder, instruction, element++);
        else if (instruction->effect == EFFECT_COMPUTE && item == result)
            constant = evaluate(folder->ir, instruction);
        constant.is_known &= !instruction->guard;
        if (item->kind == PTX_REGISTER)
            set(folder, item->index, constant);
    }
}

// --- One pass

// A loop's top is reached from below, which a forward pass has yet to see. It counts as reached if
// any instruction of the loop is.
static void propagate(Folder *folder)
{
    Ir *ir = folder->ir;
    uint32_t count = (uint32_t)arrlen(ir->code), *loop_end = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        if (goes_back(ir, i))
            loop_end[ir->code[i].target] = i + 1;

    bool is_reached = false;
    for (uint32_t i = 0; i < count; i++) {
        Instruction *instruction = &ir->code[i];
        bool is_entry = i == ir->start || instruction->opcode->operation == PTX_enter;
        is_reached |= is_entry || folder->first_jump[i] != NO_POSITION;
        for (uint32_t inside = i, end = loop_end[i]; !is_reached && inside < end; inside++) {
            is_reached = folder->first_jump[inside] != NO_POSITION;
            end = MAX(end, loop_end[inside]);
        }
        forget_since(folder, is_reached && (is_entry || loop_end[i]) ? 0 : folder->first_jump[i]);

        Constant guard = instruction->guard && instruction->effect == EFFECT_BRANCH
                             ? constant_of(folder->ir, instruction->guard)
                             : (Constant){0};
        folder->is_dropped[i] = !is_reached || (guard.is_known && !guard.bits);
        if (folder->is_dropped[i])
            continue;
        instruction->guard = guard.is_known ? NULL : instruction->guard;
        follow(folder, instruction);
        if (instruction->effect == EFFECT_BRANCH) {
            uint32_t *first = &folder->first_jump[instruction->target];
            *first = MIN(*first, (uint32_t)arrlen(folder->changed));
        }
        is_reached = falls_through(instruction);
    }
    forget_since(folder, 0);
    free(loop_end);
}

static void drop_marked(Ir *ir, bool *is_dropped)
{
    uint32_t count = (uint32_t)arrlen(ir->code), kept = 0, *moved = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        moved[i] = kept;
        if (!is_dropped[i])
            ir->code[kept++] = ir->code[i];
        is_dropped[i] = false;
    }
    arrsetlen(ir->code, kept);
    ir_replace_code(ir, ir->code, moved);
    free(moved);
}

static bool is_jump(const Instruction *instruction)
{
    return instruction->effect == EFFECT_BRANCH && !instruction->guard;
}

// Drops jumps to the next instruction, and turns a branch over a jump into one branch.
static void simplify_branches(Ir *ir, bool *is_dropped)
{
    for (uint32_t i = 0; i + 1 < arrlen(ir->code); i++) {
        Instruction *branch = &ir->code[i], *next = branch + 1;
        if (branch->effect != EFFECT_BRANCH || is_dropped[i])
            continue;
        is_dropped[i] = is_jump(branch) && branch->target == i + 1;
        if (branch->guard && branch->target == i + 2 && is_jump(next) && !next->is_target) {
            branch->guard = ir_copy_operands(ir, branch->guard, 1);
            branch->guard->negated = !branch->guard->negated;
            branch->target = next->target;
            is_dropped[i + 1] = true;
        }
    }
    drop_marked(ir, is_dropped);
}

static void fold_once(Analyzer *analyzer)
{
    Ir *ir = analyzer->ir;
    Folder folder = {
        ir,
        NEW_ARRAY(uint8_t, arrlen(ir->registers)),
        NEW_ARRAY(Part, analyzer->values),
        .first_jump = NEW_ARRAY(uint32_t, arrlen(ir->code)),
        .is_dropped = NEW_ARRAY(bool, arrlen(ir->code)),
    };
    memset(folder.first_jump, 0xff, arrlenu(ir->code) * sizeof(uint32_t));
    memset(analyzer->ir->constants, 0, analyzer->values * sizeof(Constant));
    FOR_EACH (instruction, ir->code)
        FOR_RESULTS (item, instruction)
            folder.settings[item->index] = MIN(folder.settings[item->index] + 1, 2);
    propagate(&folder);
    drop_marked(ir, folder.is_dropped);
    simplify_branches(ir, folder.is_dropped);

    free(folder.settings);
    free(folder.parts);
    arrfree(folder.changed);
    free(folder.first_jump);
    free(folder.is_dropped);
}

void fold_constants(Analyzer *analyzer)
{
    analyzer->ir->constants = NEW_ARRAY(Constant, analyzer->values);
    ptrdiff_t before = 0;
    for (int round = 0; round < MOST_ROUNDS && arrlen(analyzer->ir->code) != before; round++) {
        before = arrlen(analyzer->ir->code);
        fold_once(analyzer);
    }
}
