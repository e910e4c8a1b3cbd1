// Whether a statement's code can run at another place, and compute there what its source would.
//
// A compiler scatters a statement's arithmetic. So only its core goes to the new place, which is
// its effects and the loops around them. What the core reads is computed again there, unless it has
// been computed on the way.
#include "ir/passes.h"

enum { IS_READ = 1, IS_SET = 2 };

static void mark_registers(uint8_t *marks, const Instruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        FOR_ITEMS (item, &instruction->operands[i])
            if (item->kind == PTX_REGISTER)
                marks[item->index] |=
                    &instruction->operands[i] == ir_result(instruction) ? IS_SET : IS_READ;
    if (instruction->guard)
        marks[instruction->guard->index] |= IS_READ;
}

// Marks the registers that the instructions in a range read and set. To free().
static uint8_t *registers_in(const Ir *ir, uint32_t first, uint32_t end)
{
    uint8_t *marks = NEW_ARRAY(uint8_t, arrlen(ir->registers));
    for (uint32_t at = first; at < end; at++)
        mark_registers(marks, &ir->code[at]);
    return marks;
}

// --- Paths

static bool is_branch(const Ir *ir, uint32_t position)
{
    return ir->code[position].effect == EFFECT_BRANCH;
}

static bool leads_to_trap(const Ir *ir, uint32_t position)
{
    while (ir->code[position].effect == EFFECT_COMPUTE)
        position++;
    return ir->code[position].opcode->operation == PTX_trap;
}

static bool has_side_entry(const Ir *ir, uint32_t first, uint32_t end)
{
    for (uint32_t at = 0; at < arrlen(ir->code); at++)
        if ((at < first || at >= end) && is_branch(ir, at) && ir->code[at].target > first &&
            ir->code[at].target < end)
            return true;
    return false;
}

bool ir_is_closed(const Ir *ir, uint32_t first, uint32_t end)
{
    for (uint32_t at = first; at < end; at++) {
        uint32_t target = ir->code[at].target;
        if (is_branch(ir, at) && (target < first || target > end) && !leads_to_trap(ir, target))
            return false;
    }
    return !has_side_entry(ir, first, end);
}

bool ir_are_alternatives(const Ir *ir, uint32_t one, uint32_t other)
{
    uint32_t from = MIN(one, other), to = MAX(one, other);
    bool *is_reached = NEW_ARRAY(bool, arrlen(ir->code) + 1);
    is_reached[from] = true;
    for (uint32_t at = from; at < to; at++) {
        is_reached[at + 1] |= is_reached[at] && falls_through(&ir->code[at]);
        if (is_reached[at] && is_branch(ir, at))
            is_reached[ir->code[at].target] = true;
    }
    bool are_alternatives = !is_reached[to];
    free(is_reached);
    return are_alternatives;
}

// The last position that every path passes on its way to either of two others.
static uint32_t last_in_common(const Ir *ir, uint32_t one, uint32_t other)
{
    uint32_t common = MIN(one, other);
    for (uint32_t at = common; at-- > 0;)
        if (is_branch(ir, at) && ir->code[at].target > common &&
            ir->code[at].target <= MAX(one, other))
            common = at;
    return common;
}

// --- Cores

// An `exit` follows a failed assertion, and a `ret` is the kernel's own end.
static bool has_only_effects_of(const Ir *ir, const Line *line, uint32_t first, uint32_t end)
{
    for (const Instruction *each = ir->code + first; each < ir->code + end; each++)
        if (ir_has_effect(each) ? !line_frame(line, each) : each->opcode->operation == PTX_ret)
            return false;
    return true;
}

Stretch ir_core_of(const Ir *ir, const Line *line, Stretch statement)
{
    uint32_t first = statement.first, end = statement.last + 1;
    for (uint32_t size = 0; size != end - first;) {
        size = end - first;
        for (uint32_t at = 0; at < arrlen(ir->code); at++) {
            uint32_t target = ir->code[at].target;
            bool is_part = (at >= first && at < end) || (target > first && target < end);
            uint32_t wider_first = MIN(first, MIN(at, target)),
                     wider_end = MAX(end, MAX(at + 1, target));
            if (is_branch(ir, at) && is_part &&
                has_only_effects_of(ir, line, wider_first, wider_end)) {
                first = wider_first;
                end = wider_end;
            }
        }
    }
    return (Stretch){first, end - 1};
}

static uint32_t start_of_run(const Ir *ir, const Line *line, uint32_t position)
{
    while (position > 0 && line_frame(line, &ir->code[position - 1]))
        position--;
    return position;
}

// --- What a core reads

static bool sets_input(const Instruction *instruction, const uint8_t *marks)
{
    FOR_RESULTS (result, instruction)
        if (marks[result->index] & IS_READ)
            return true;
    return false;
}

static bool is_any_set(const Ir *ir, const uint8_t *marks, uint32_t first, uint32_t end)
{
    for (uint32_t at = first; at < end; at++)
        if (sets_input(&ir->code[at], marks))
            return true;
    return false;
}

// Whether the registers that a core needs hold other values at its new place, or in a loop that
// only its old place is in.
static bool do_inputs_change(const Ir *ir, const Application *copy, const uint8_t *marks,
                             uint32_t common)
{
    uint32_t to = copy->where.position, end = copy->subject + 1;
    bool change = is_any_set(ir, marks, to < copy->first ? common : end, to);
    for (uint32_t latch = end; latch < arrlen(ir->code); latch++)
        if (goes_back(ir, latch) && ir->code[latch].target <= copy->first &&
            (to < ir->code[latch].target || to > latch))
            change |= is_any_set(ir, marks, end, latch);
    return change;
}

bool ir_find_preparations(const Ir *ir, const Application *copy, uint32_t **positions)
{
    uint32_t to = copy->where.position;
    uint32_t common = last_in_common(
        ir, copy->first, to > copy->first && copy->where.entry == FROM_INSIDE ? to - 1 : to);
    uint8_t *marks = registers_in(ir, copy->first, copy->subject + 1);
    bool can = true;
    for (uint32_t at = copy->first; at-- > MIN(common, copy->lead);) {
        const Instruction *each = &ir->code[at];
        bool fills_frame = at >= copy->lead && (each->opcode->operation == PTX_frame ||
                                                (is_fixed_transfer(each) && !ir_result(each)));
        if (!fills_frame && !sets_input(each, marks))
            continue;
        can &= !ir_has_effect(each) && !each->guard && last_in_common(ir, at, copy->first) == at;
        FOR_RESULTS (result, each)
            marks[result->index] = 0;
        mark_registers(marks, each);
        arrins(*positions, 0, at);
    }
    can &= !do_inputs_change(ir, copy, marks, common);
    free(marks);
    return can;
}

bool ir_can_copy(const Ir *ir, const Line *line, Stretch statement, Application *application)
{
    Stretch core = ir_core_of(ir, line, statement);
    application->first = core.first;
    application->subject = core.last;
    application->lead = start_of_run(ir, line, core.first);
    uint32_t *positions = NULL, to = application->where.position;
    bool can = (to <= core.first || to > core.last) &&
               has_only_effects_of(ir, line, core.first, core.last + 1) &&
               !has_side_entry(ir, core.first, core.last + 1) &&
               ir_find_preparations(ir, application, &positions);
    arrfree(positions);
    return can;
}

// --- Moves

// `shared` says which uses of a register by the moved code, and which by the code that it passes,
// tie the two together.
static bool can_pass(const Ir *ir, const Application *move, uint8_t shared)
{
    uint32_t first = move->first, end = move->subject + 1, to = move->where.position;
    uint32_t crossed_first = MIN(to, end), crossed_end = MAX(to, first);
    if ((to >= first && to <= end) || !ir_is_closed(ir, first, end) ||
        !ir_is_closed(ir, crossed_first, crossed_end))
        return false;
    uint8_t *own = registers_in(ir, first, end),
            *crossed = registers_in(ir, crossed_first, crossed_end);
    bool is_free = true;
    for (ptrdiff_t i = 0; i < arrlen(ir->registers); i++)
        is_free &= !(own[i] & shared && crossed[i] && (own[i] | crossed[i]) & IS_SET);
    free(own);
    free(crossed);
    return is_free;
}

// All of a line's code goes where it can, since that takes the statement's result with it.
bool ir_can_move(const Ir *ir, const Line *line, Stretch statement, Application *application)
{
    uint32_t first = start_of_run(ir, line, statement.first), end = statement.last + 1;
    while (end < arrlen(ir->code) && line_frame(line, &ir->code[end]) &&
           ir->code[end].effect != EFFECT_STOP)
        end++;
    while (end > statement.last + 1 && !ir_is_closed(ir, first, end))
        end--;
    application->first = application->lead = first;
    application->subject = end - 1;
    return can_pass(ir, application, IS_READ | IS_SET) ||
           (ir_can_copy(ir, line, statement, application) && can_pass(ir, application, IS_SET));
}
