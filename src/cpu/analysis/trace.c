// Follows values through the kernel's code, with no regard to order, to learn what its addresses
// derive from, what steers its barriers, and which of its loops may be waiting.
#include "cpu/analysis/tracer.h"
#include "cpu/exec/timer.h"
#include "cpu/isa/builtin.h"
#include "cpu/isa/compute.h"
#include "cpu/memory/local.h"
#include "finding/exemption.h"

// --- Addresses

// The high word of a value carries its roots, and the low word what its index was multiplied by.
typedef struct {
    Roots roots;
    uint32_t stride;
} Provenance;

static Provenance provenance_of(const Tracer *tracer, const Provenance *provenances, Slot slot)
{
    if (is_register(slot))
        return provenances[slot_index(slot)];
    if (slot_tag(slot) != TAG_INPUT)
        return (Provenance){.roots = ROOT_UNKNOWN};
    Input input = tracer->decoder->kernel->inputs[slot_index(slot)];
    if (input.kind == INPUT_ARGUMENT && input.value % 2)
        return (Provenance){.roots = input.value / 2 < ROOT_ARGUMENTS ? 1ULL << input.value / 2
                                                                      : ROOT_UNKNOWN};
    if (input.kind != INPUT_CONSTANT || input.value == 0 || input.value == UINT32_MAX)
        return (Provenance){0};
    return (Provenance){.roots =
                            space_of(input.value) == SPACE_GLOBAL ? ROOT_VARIABLE : ROOT_PRIVATE};
}

static uint32_t finer(uint32_t a, uint32_t b)
{
    return a && b ? MIN(a, b) : a | b;
}

static Provenance provenance_of_computation(const Tracer *tracer, const Provenance *provenances,
                                            const Op *op)
{
    const Computation *row = op->computation;
    bool shifts = starts_with(row->forms, "shl"), scales = shifts || row->flow == FLOW_PRODUCT;
    Provenance result = {0};
    const Slot *in = op->in;
    for (int i = 0; i < 3 && row->operands[i].bytes; in += (row->operands[i++].bytes + 3) / 4) {
        Word factor = 0;
        if (scales && i == 1 && decoder_is_constant(tracer->decoder, in[0], &factor))
            result.stride = shifts ? 1U << factor % 32 : factor;
        if (scales && i < 2)
            continue;
        if (scales || starts_with(row->forms, "add"))
            result.stride = finer(result.stride, provenance_of(tracer, provenances, in[0]).stride);
        if (row->operands[i].bytes == 8 && row->result.bytes == 8)
            result.roots |= provenance_of(tracer, provenances, in[1]).roots;
    }
    return result;
}

static bool descend(const Tracer *tracer, Provenance *provenances, const Op *op)
{
    Provenance made = {.roots = op->run == run_name_frame ? ROOT_PRIVATE : ROOT_UNKNOWN};
    if (op->kind == OP_COMPUTE)
        made = provenance_of_computation(tracer, provenances, op);
    else if (op->kind == OP_MOVE || op->kind == OP_UNSET)
        made = provenance_of(tracer, provenances, op->in[0]);

    bool changed = false;
    for (int i = 0; i < op->outputs; i++) {
        if (!is_register(op->out[i]))
            continue;
        Provenance *known = &provenances[slot_index(op->out[i])], before = *known;
        known->roots |= op->kind == OP_COMPUTE && i == 0 ? 0 : made.roots;
        known->stride = finer(known->stride, made.stride);
        changed |= known->roots != before.roots || known->stride != before.stride;
    }
    return changed;
}

static void trace_addresses(const Tracer *tracer)
{
    Provenance *provenances = NEW_ARRAY(Provenance, tracer->decoder->code.registers);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH (op, tracer->ops)
            changed |= descend(tracer, provenances, op);
    }
    FOR_EACH (op, tracer->ops)
        if (op_accesses_memory(op)) {
            Roots roots = provenance_of(tracer, provenances, op->in[1]).roots;
            op->access.roots = roots ? roots : ROOT_UNKNOWN;
            op->access.stride = provenance_of(tracer, provenances, op->in[0]).stride;
        }
    free(provenances);
}

// Where a kernel both sets and clears bits of an argument, it is taken to give each a value.
static void trace_bitmaps(const Tracer *tracer)
{
    AtomicFunction *set = atomic_function_named("or.b32"),
                   *clear = atomic_function_named("and.b32");
    Roots are_set = 0, are_cleared = 0;
    FOR_EACH (op, tracer->ops) {
        are_set |= op->kind == OP_ATOMIC && op->access.update == set ? op->access.roots : 0;
        are_cleared |= op->kind == OP_ATOMIC && op->access.update == clear ? op->access.roots : 0;
    }
    FOR_EACH (op, tracer->ops)
        if (op->kind == OP_ATOMIC && (op->access.update == set || op->access.update == clear))
            op->access.assigns = exempt(EXEMPT_BITMAP, op->access.roots & are_set & are_cleared &
                                                           ((1ULL << ROOT_ARGUMENTS) - 1));
}

// --- Loops

static void find_loops(Tracer *tracer, const Graph *graph)
{
    // A callee may be called from any loop.
    uint32_t kernel_start = position_of(graph, tracer->decoder->entry_label),
             loop_start = UINT32_MAX;
    for (uint32_t i = tracer->op_count; i-- > 0;) {
        if (tracer->ops[i].kind == OP_BRANCH)
            loop_start = MIN(loop_start, position_of(graph, tracer->ops[i].label));
        tracer->in_loop[i] = loop_start <= i || i < kernel_start;
    }
}

static bool is_call(const Op *op)
{
    return op->run == run_call || op->run == run_call_pointer;
}

static bool may_wait(const Op *op)
{
    return op->run == run_sleep || (op_accesses_memory(op) && op->access.observes);
}

static bool callees_may_wait(const Tracer *tracer, const Graph *graph)
{
    for (uint32_t i = 0; i < position_of(graph, tracer->decoder->entry_label); i++)
        if (may_wait(&tracer->ops[i]))
            return true;
    return false;
}

static void classify_loops(Tracer *tracer, const Graph *graph)
{
    bool *can_end = NEW_ARRAY(bool, arrlen(graph->blocks));
    for (uint32_t i = 0; i < tracer->op_count; i++)
        can_end[graph->block_of[i]] |= tracer->ops[i].kind == OP_STOP || is_call(&tracer->ops[i]);
    graph_spread(graph, can_end, true);

    uint32_t last_wait = 0;
    bool calls_wait = callees_may_wait(tracer, graph);
    for (uint32_t i = 0; i < tracer->op_count; i++) {
        Op *op = &tracer->ops[i];
        last_wait = may_wait(op) || (calls_wait && is_call(op)) ? i : last_wait;
        if (op->kind != OP_BRANCH || position_of(graph, op->label) > i)
            continue;
        op->loop = last_wait > position_of(graph, op->label) ? LOOP_POLLING
                   : can_end[graph->block_of[i]]             ? LOOP_ORDINARY
                                                             : LOOP_ENDLESS;
        tracer->decoder->kernel->polls |= op->loop == LOOP_POLLING;
    }
    free(can_end);
}

static void mark_loop_exits(Tracer *tracer, const Graph *graph)
{
    uint32_t *repeats = NULL; // the branches that end the loops around an operation
    for (uint32_t i = tracer->op_count; i-- > 0;) {
        Op *op = &tracer->ops[i];
        while (arrlen(repeats) && position_of(graph, tracer->ops[arrlast(repeats)].label) > i)
            arrpop(repeats);
        if (op->kind != OP_BRANCH)
            continue;
        uint32_t target = position_of(graph, op->label);
        if (target > i)
            op->leaves_loop = arrlen(repeats) && target > arrlast(repeats);
        else if (!arrlen(repeats) || tracer->ops[arrlast(repeats)].label != op->label)
            arrput(repeats, i);
    }
    arrfree(repeats);
}

// --- Barriers

// The innermost branch that jumps over an operation; NULL if there is none.
static const Op *branch_over(const Tracer *tracer, const Graph *graph, uint32_t position)
{
    for (const Op *op = tracer->ops + position; op-- > tracer->ops;)
        if (op->kind == OP_BRANCH && op->inputs && position_of(graph, op->label) > position)
            return op;
    return NULL;
}

const Op *loop_around(const Tracer *tracer, const Graph *graph, uint32_t position)
{
    for (const Op *op = tracer->ops + position; op < tracer->ops + tracer->op_count; op++)
        if (op->kind == OP_BRANCH && position_of(graph, op->label) < position)
            return op;
    return NULL;
}

// Marks the branches with the last word on whether a barrier is reached: the condition that it
// stands under, and unless that lies inside its loop, the ways out of the loop. Returns how many
// operations the innermost of them holds.
static uint32_t mark_guards(const Tracer *tracer, const Graph *graph, uint32_t barrier)
{
    const Op *over = branch_over(tracer, graph, barrier);
    const Op *repeat = loop_around(tracer, graph, barrier);
    const Op *top = repeat ? tracer->ops + position_of(graph, repeat->label) : NULL;
    bool loop_decides = repeat && (!over || over < top || over->leaves_loop);
    FOR_EACH (op, tracer->ops) {
        bool ends_loop = loop_decides && op->kind == OP_BRANCH && op > top && op <= repeat &&
                         (op == repeat || op->leaves_loop);
        tracer->is_chosen[op - tracer->ops] = op == over || ends_loop;
    }
    if (loop_decides)
        return (uint32_t)(repeat - top);
    return over ? position_of(graph, over->label) - (uint32_t)(over - tracer->ops) : UINT32_MAX;
}

static void trace_barriers(Tracer *tracer, const Graph *graph)
{
    for (uint32_t i = 0, count = 0; i < tracer->op_count; i++) {
        if (tracer->ops[i].kind != OP_BARRIER)
            continue;
        BarrierSet bit = 1U << count++ % (8 * sizeof bit);
        tracer->ops[i].barrier.bit = bit;
        tracer->ops[i].barrier.guarded = mark_guards(tracer, graph, i);
        bool *decides = slice_from(tracer, chosen_conditions, computations);
        FOR_EACH (op, tracer->ops)
            if (op->kind == OP_LOAD && feeds(tracer, decides, op))
                op->access.steered |= bit;
        free(decides);
    }
}

// --- printf

// The last store to a slot in the straight code before a call.
static const Op *store_before(const Op *call, Slot slot)
{
    for (const Op *op = call - 1; op->kind != OP_LABEL && op->run != run_printf; op--)
        if (op->outputs && op->out[0] == slot)
            return op->kind == OP_MOVE ? op : NULL;
    return NULL;
}

static OperandType type_stored(const Op *call, uint32_t word)
{
    const Op *store = store_before(call, slot_new(TAG_STACK, word));
    return store ? store->access.element : (OperandType){0};
}

static bool is_constant_passed(const Decoder *decoder, const Op *call, uint32_t index, Word *value)
{
    const Op *store = store_before(call, mailbox(index));
    return store && decoder_is_constant(decoder, store->in[0], value);
}

// The compiler packs the arguments into a buffer on the stack, each at a multiple of its size.
static PrintfArguments *trace_printf(const Decoder *decoder, const Op *call)
{
    Word offset = 0, name = 0, low = 0, high = 0;
    PrintfArguments *arguments = NEW(PrintfArguments);
    if (is_constant_passed(decoder, call, 0, &low) && is_constant_passed(decoder, call, 1, &high))
        arguments->format = join_words(low, high);
    if (!is_constant_passed(decoder, call, 2, &offset) ||
        !is_constant_passed(decoder, call, 3, &name))
        return arguments;
    const LocalFrame *frame = local_frame_named(decoder->kernel, name);
    arguments->is_exact = !frame || decoder->kernel->function->module->debug;
    for (uint32_t word = (offset - OFFSET_BIAS) / 4; frame && 4 * word < frame->size;) {
        OperandType type = type_stored(call, frame->first_word + word);
        if (!type.bytes && word % 2)
            type = type_stored(call, frame->first_word + ++word);
        if (type.bytes < 4)
            break;
        arrput(arguments->types, type);
        word += type.bytes / 4;
    }
    return arguments;
}

CHOICE(effects_in_loops,
       tracer->in_loop[op - tracer->ops] && (op->kind > OP_UNSET || !is_register(op->out[0]))
           ? 0
           : MAX_INPUTS)

bool *trace(Decoder *decoder)
{
    Tracer tracer = {decoder, decoder->code.ops, (uint32_t)arrlen(decoder->code.ops),
                     .variables = decoder->code.registers + decoder->stack_words + 1};
    tracer.in_loop = NEW_ARRAY(bool, tracer.op_count);
    tracer.is_chosen = NEW_ARRAY(bool, tracer.op_count);
    tracer.setters = NEW_ARRAY(uint32_t *, tracer.variables);
    for (uint32_t i = 0; i < tracer.op_count; i++) {
        Op *op = &tracer.ops[i];
        for (int k = 0; k < op->outputs; k++)
            arrput(tracer.setters[variable_of(&tracer, op->out[k])], i);
        if (op->run == run_printf)
            op->data = trace_printf(decoder, op);
        if (op->run == run_clock)
            op->mode = timer_is_in_wait(op->site);
    }

    Graph graph = graph_build(&decoder->code);
    find_loops(&tracer, &graph);
    trace_addresses(&tracer);
    trace_bitmaps(&tracer);
    mark_loop_exits(&tracer, &graph);
    trace_flags(&tracer, &graph);
    classify_loops(&tracer, &graph);
    trace_barriers(&tracer, &graph);
    trace_shared_alignments(&tracer);
    bool *steers = slice_from(&tracer, effects_in_loops, computations);

    graph_free(&graph);
    for (uint32_t i = 0; i < tracer.variables; i++)
        arrfree(tracer.setters[i]);
    free(tracer.setters);
    free(tracer.in_loop);
    free(tracer.is_chosen);
    return steers;
}
