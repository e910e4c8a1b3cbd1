// Unrolls the short loops of -G code that index a local array. Their indices then fold, and the
// array becomes registers, as the compiler's optimizer would have it. A loop is run here on what is
// known of its registers, and is unrolled if that shows when it ends.
#include "cpu/exec/warp.h"
#include "cpu/lower/census.h"
#include "cpu/memory/local.h"

enum { MOST_TURNS = 128 };
enum { LONGEST_LOOP = 1 << 15, MOST_GROWTH = 1 << 17 }; // in operations

typedef struct {
    Decoder *decoder;
    const Op *old;
    Census census;
    Slot *
        stands_for; // for each register, in this turn: a constant that it holds, its new name, or 0
    uint32_t *renamed; // for each label, in this turn
    Op *ops;           // the new code
    Positions loop;
    uint32_t doubtful_until; // what is before this position may be jumped over
    uint32_t *changed;       // stb_ds array of the registers that stand for something
} Unroller;

// An innermost loop that is entered at its top, and does no more than compute and move values.
static bool suits(const Unroller *unroller)
{
    Positions loop = unroller->loop;
    bool indexes = false;
    for (uint32_t at = loop.first; at <= loop.last; at++) {
        const Op *op = &unroller->old[at];
        const LabelCensus *label = op->kind == OP_LABEL || op->kind == OP_BRANCH
                                       ? &unroller->census.labels[op->label]
                                       : NULL;
        if (op->kind == OP_BRANCH && label->position <= at &&
            (at < loop.last || op->loop != LOOP_ORDINARY))
            return false;
        if (!label && op->run != run_open_frame &&
            (op->kind > OP_STORE || op->is_driven ||
             (op_accesses_memory(op) && op->access.strength != STRENGTH_PLAIN)))
            return false;
        indexes |= op->indexes_frame;
    }
    return indexes && census_is_entered_at_top(&unroller->census, loop);
}

// --- Running it

static void stand_for(Unroller *unroller, Slot slot, Slot other)
{
    if (!is_register(slot))
        return;
    unroller->stands_for[slot_index(slot)] = other;
    arrput(unroller->changed, slot_index(slot));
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
    const RegisterCensus *own = census_of(&unroller->census, slot);
    return own && own->definitions == 1 && lies_in(own->mentions, unroller->loop);
}

static void copy_operation(Unroller *unroller, uint32_t position)
{
    const Op *old = &unroller->old[position];
    Op op = *old;
    op_rename_inputs(&op, unroller->stands_for);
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
            unroller->renamed[unroller->old[at].label] = unroller->decoder->code.labels++;
}

// Returns the position of the next branch.
static uint32_t copy_straight_code(Unroller *unroller, uint32_t at)
{
    for (; unroller->old[at].kind != OP_BRANCH; at++)
        if (unroller->old[at].kind == OP_LABEL)
            arrput(unroller->ops, op_label(unroller->renamed[unroller->old[at].label]));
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
        op_rename_inputs(&op, unroller->stands_for);
        Word predicate = 0;
        bool is_known = !op.inputs || decoder_is_constant(unroller->decoder, op.in[0], &predicate),
             is_taken = !op.inputs || (predicate != 0) != op.mode;
        const LabelCensus *target = &unroller->census.labels[op.label];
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
        op.label = leaves ? op.label : unroller->renamed[op.label];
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
            !unroller->census.labels[unroller->old[first - 1].label].jumps.last) &&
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
        unroller->stands_for[arrpop(unroller->changed)] = 0;
    if (turn != TURN_LEAVES)
        arrsetlen(unroller->ops, before);
    return turn == TURN_LEAVES;
}

bool unroll_loops(Decoder *decoder)
{
    Code *code = &decoder->code;
    Unroller unroller = {decoder,
                         code->ops,
                         census_take(code),
                         NEW_ARRAY(Slot, code->registers),
                         NEW_ARRAY(uint32_t, code->labels),
                         .ops = NULL};
    bool has_any = false;
    for (uint32_t at = 0; at < arrlen(code->ops); at++) {
        const Op *op = &code->ops[at];
        unroller.loop = census_loop_at(&unroller.census, at);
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
    free(unroller.stands_for);
    free(unroller.renamed);
    census_free(&unroller.census);
    return has_any;
}
