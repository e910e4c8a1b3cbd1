// Unrolls the short loops of -G code that index a local array. Their indices then fold, and the
// array becomes registers, as the compiler's optimizer would have it. A loop is run here on what is
// known of its registers, and is unrolled if that shows when it ends.
#include "cpu/exec/warp.h"
#include "cpu/lower/code.h"
#include "cpu/memory/local.h"

enum { MOST_TURNS = 128 };
enum { LONGEST_LOOP = 1 << 15, MOST_GROWTH = 1 << 17 }; // in operations

typedef struct {
    uint32_t first, last; // positions
} Positions;

typedef struct {
    Positions mentions;
    uint32_t definitions;
    Slot stands_for; // in this turn: a constant that it holds, or its new name; or 0
} Register;

typedef struct {
    Positions jumps;
    uint32_t position, renamed;
} Label;

typedef struct {
    Decoder *decoder;
    const Op *old;
    Register *registers;
    Label *labels;
    Op *ops; // the new code
    Positions loop;
    uint32_t doubtful_until; // what is before this position may be jumped over
    uint32_t *changed;       // stb_ds array of the registers that stand for something
} Unroller;

static void widen_to(Positions *stretch, uint32_t position)
{
    *stretch = (Positions){stretch->last ? stretch->first : position, position};
}

static bool lies_in(Positions inner, Positions outer)
{
    return inner.first >= outer.first && inner.last <= outer.last;
}

static void survey(Unroller *unroller)
{
    for (uint32_t at = 0; at < arrlen(unroller->old); at++) {
        const Op *op = &unroller->old[at];
        if (op->kind == OP_LABEL)
            unroller->labels[op->label].position = at;
        if (op->kind == OP_BRANCH)
            widen_to(&unroller->labels[op->label].jumps, at);
        for (int i = 0; i < op->inputs + op->outputs; i++) {
            Slot slot = i < op->inputs ? op->in[i] : op->out[i - op->inputs];
            if (!is_register(slot))
                continue;
            widen_to(&unroller->registers[slot_index(slot)].mentions, at);
            unroller->registers[slot_index(slot)].definitions += i >= op->inputs;
        }
    }
}

// An innermost loop that is entered at its top, and does no more than compute and move values.
static bool suits(const Unroller *unroller)
{
    Positions loop = unroller->loop;
    bool indexes = false;
    for (uint32_t at = loop.first; at <= loop.last; at++) {
        const Op *op = &unroller->old[at];
        const Label *label =
            op->kind == OP_LABEL || op->kind == OP_BRANCH ? &unroller->labels[op->label] : NULL;
        if (op->kind == OP_LABEL && label->jumps.last && !lies_in(label->jumps, loop))
            return false;
        if (op->kind == OP_BRANCH && label->position <= at &&
            (at < loop.last || op->loop != LOOP_ORDINARY))
            return false;
        if (!label && op->run != run_open_frame &&
            (op->kind > OP_STORE || op->is_driven ||
             (op_accesses_memory(op) && op->access.strength != STRENGTH_PLAIN)))
            return false;
        indexes |= op->indexes_frame;
    }
    return indexes;
}

// --- Running it

static void stand_for(Unroller *unroller, Slot slot, Slot other)
{
    if (!is_register(slot))
        return;
    unroller->registers[slot_index(slot)].stands_for = other;
    arrput(unroller->changed, slot_index(slot));
}

static void substitute(const Unroller *unroller, Op *op)
{
    for (int i = 0; i < op->inputs; i++)
        if (is_register(op->in[i]))
            op->in[i] = unroller->registers[slot_index(op->in[i])].stands_for ?: op->in[i];
}

// False unless all are constants.
static bool find_results(Unroller *unroller, const Op *op, Slot results[MAX_OUTPUTS])
{
    Word value = 0;
    results[0] = op->in[0];
    return op->kind == OP_MOVE
               ? decoder_is_constant(unroller->decoder, op->in[0], &value)
               : op->kind == OP_COMPUTE && decoder_evaluate(unroller->decoder, op, true, results);
}

static bool is_temporary(const Unroller *unroller, Slot slot)
{
    const Register *own = is_register(slot) ? &unroller->registers[slot_index(slot)] : NULL;
    return own && own->definitions == 1 && lies_in(own->mentions, unroller->loop);
}

static void copy_operation(Unroller *unroller, uint32_t position)
{
    const Op *old = &unroller->old[position];
    Op op = *old;
    substitute(unroller, &op);
    Slot results[MAX_OUTPUTS] = {0};
    bool is_constant = find_results(unroller, &op, results), is_needed = !is_constant;
    // A variable that is given a temporary is read through that, until it changes.
    bool is_known =
        is_constant || (op.kind == OP_MOVE && !op.mode && is_temporary(unroller, old->in[0]));
    for (int i = 0; i < op.outputs; i++) {
        if (!is_temporary(unroller, old->out[i])) {
            stand_for(unroller, op.out[i],
                      is_known && position >= unroller->doubtful_until ? results[i] : 0);
            is_needed = true;
            continue;
        }
        op.out[i] = slot_new(TAG_REGISTER, unroller->decoder->code.registers++);
        stand_for(unroller, old->out[i], is_constant ? results[i] : op.out[i]);
    }
    if (is_needed)
        arrput(unroller->ops, op);
}

typedef enum { TURN_REPEATS, TURN_LEAVES, TURN_IS_UNKNOWN } Turn;

static void rename_labels(Unroller *unroller)
{
    for (uint32_t at = unroller->loop.first; at <= unroller->loop.last; at++)
        if (unroller->old[at].kind == OP_LABEL)
            unroller->labels[unroller->old[at].label].renamed = unroller->decoder->code.labels++;
}

// Returns the position of the next branch.
static uint32_t copy_straight_code(Unroller *unroller, uint32_t at)
{
    for (; unroller->old[at].kind != OP_BRANCH; at++)
        if (unroller->old[at].kind == OP_LABEL)
            arrput(unroller->ops, op_label(unroller->labels[unroller->old[at].label].renamed));
        else
            copy_operation(unroller, at);
    return at;
}

static Turn copy_turn(Unroller *unroller)
{
    Positions loop = unroller->loop;
    rename_labels(unroller);
    unroller->doubtful_until = 0;
    for (uint32_t at = loop.first; at <= loop.last; at++) {
        at = copy_straight_code(unroller, at);
        Op op = unroller->old[at];
        substitute(unroller, &op);
        Word predicate = 0;
        bool is_known = !op.inputs || decoder_is_constant(unroller->decoder, op.in[0], &predicate),
             is_taken = !op.inputs || (predicate != 0) != op.mode;
        const Label *target = &unroller->labels[op.label];
        if (at == loop.last)
            return !is_known ? TURN_IS_UNKNOWN : is_taken ? TURN_REPEATS : TURN_LEAVES;
        if (is_known && !is_taken)
            continue;
        bool leaves = target->position > loop.last,
             is_sure = is_known && at >= unroller->doubtful_until;
        if (is_sure && !leaves) {
            at = target->position - 1;
            continue;
        }
        op.label = leaves ? op.label : target->renamed;
        op.inputs = is_known ? 0 : op.inputs;
        arrput(unroller->ops, op);
        if (is_sure)
            return TURN_LEAVES;
        unroller->doubtful_until = MAX(unroller->doubtful_until, leaves ? 0 : target->position);
    }
    return TURN_IS_UNKNOWN;
}

// From the code that leads straight into the loop.
static void learn_start(Unroller *unroller)
{
    uint32_t first = unroller->loop.first;
    while (first &&
           (unroller->old[first - 1].kind != OP_LABEL ||
            !unroller->labels[unroller->old[first - 1].label].jumps.last) &&
           unroller->old[first - 1].kind != OP_STOP)
        first--;
    for (const Op *op = unroller->old + first; op < unroller->old + unroller->loop.first; op++) {
        Word value = 0;
        bool is_known =
            op->kind == OP_MOVE && decoder_is_constant(unroller->decoder, op->in[0], &value);
        for (int i = 0; i < op->outputs; i++)
            stand_for(unroller, op->out[i], is_known ? op->in[0] : 0);
    }
}

static bool unroll(Unroller *unroller)
{
    size_t before = arrlenu(unroller->ops);
    learn_start(unroller);
    Turn turn = TURN_REPEATS;
    for (int i = 0;
         turn == TURN_REPEATS && i <= MOST_TURNS && arrlenu(unroller->ops) - before < LONGEST_LOOP;
         i++)
        turn = copy_turn(unroller);
    while (arrlen(unroller->changed))
        unroller->registers[arrpop(unroller->changed)].stands_for = 0;
    if (turn != TURN_LEAVES)
        arrsetlen(unroller->ops, before);
    return turn == TURN_LEAVES;
}

bool unroll_loops(Decoder *decoder)
{
    Code *code = &decoder->code;
    Unroller unroller = {decoder, code->ops, NEW_ARRAY(Register, code->registers),
                         NEW_ARRAY(Label, code->labels), .ops = NULL};
    survey(&unroller);
    bool has_any = false;
    for (uint32_t at = 0; at < arrlen(code->ops); at++) {
        const Op *op = &code->ops[at];
        unroller.loop =
            (Positions){at, op->kind == OP_LABEL ? unroller.labels[op->label].jumps.last : 0};
        if (unroller.loop.last > at && arrlen(unroller.ops) < at + MOST_GROWTH &&
            suits(&unroller) && unroll(&unroller)) {
            has_any = true;
            at = unroller.loop.last;
        } else {
            arrput(unroller.ops, *op);
        }
    }
    arrfree(code->ops);
    code->ops = unroller.ops;
    arrfree(unroller.changed);
    free(unroller.registers);
    free(unroller.labels);
    return has_any;
}
