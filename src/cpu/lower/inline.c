// Copies the kernel and all that it calls into one array. Each operation then has a call stack of
// its own, so a finding inside a library needs no more than the operation to name the user's line,
// and parameters and most stack addresses are constants.
//
// A call stays one only where it is recursive, goes through a pointer, or the kernel has grown too
// large. Its callee is then copied once, and gets its arguments through the mailbox.
#include "cpu/check/taint.h"
#include "cpu/isa/builtin.h"
#include "cpu/lower/code.h"
#include "cpu/memory/local.h"

enum { DEEPEST_INLINING = 100, MOST_OPS = 600000, ALWAYS_INLINED = 60, MOST_STACK_WORDS = 1 << 20 };

// One copy of a routine.
typedef struct Instance {
    const Routine *routine;
    const struct Instance *caller;
    const Site *call_site;
    uint32_t first_register, first_label;
    RegisterRange parameters, results; // the caller's registers for them
    uint32_t stack_top, depth;
    bool in_callee; // its frames move with the depth of calls
    const Site *last_site, *last_copy;
} Instance;

static void copy_routine(Decoder *decoder, Instance *instance);

static const Routine *routine_of(Decoder *decoder, const PtxFunction *function)
{
    if (!hmget(decoder->routines, function)) {
        Routine *routine = lower(decoder, function);
        hmput(decoder->routines, function, routine);
    }
    return hmget(decoder->routines, function);
}

static void append(Decoder *decoder, Op op)
{
    arrput(decoder->code.ops, op);
}

static const Site *called_from(const Site *site, const Site *call_site)
{
    if (!site)
        return call_site;
    Site *copy = NEW(Site);
    *copy = *site;
    copy->caller = called_from(site->caller, call_site);
    return copy;
}

static const Site *site_in(Instance *instance, const Site *site)
{
    if (!instance->call_site || !site)
        return site;
    if (site != instance->last_site)
        instance->last_copy = called_from(site, instance->call_site);
    instance->last_site = site;
    return instance->last_copy;
}

static Slot rename_slot(const Instance *instance, Slot slot)
{
    if (!is_register(slot))
        return slot;
    const Routine *routine = instance->routine;
    uint32_t parameter = slot_index(slot) - routine->parameters.first;
    uint32_t result = slot_index(slot) - routine->results.first;
    return slot_new(TAG_REGISTER, parameter < routine->parameters.count
                                      ? instance->parameters.first + parameter
                                  : result < routine->results.count
                                      ? instance->results.first + result
                                      : instance->first_register + slot_index(slot));
}

// --- Frames

static uint32_t frame_number(Decoder *decoder, LocalFrame frame)
{
    if (hmgeti(decoder->frame_numbers, frame) >= 0)
        return hmget(decoder->frame_numbers, frame);
    uint32_t number = (uint32_t)arrlen(decoder->kernel->frames);
    if (number == MAX_FRAMES)
        decoder_refuse(decoder, "it has more than 65536 stack frames");
    arrput(decoder->kernel->frames, frame);
    hmput(decoder->frame_numbers, frame, number);
    return number;
}

static void open_frame(Decoder *decoder, Instance *instance, Op op)
{
    const PtxVariable *variable = op.data;
    const PtxFunction *function = instance->routine->function;
    uint64_t words = (variable->size + 3) / 4;
    if (instance->stack_top + words > MOST_STACK_WORDS)
        decoder_refuse(decoder, "a thread needs more than 4 MiB of local memory");
    uint32_t size = variable->space == PTX_SPACE_PARAM ? 4 * words : variable->size;
    uint32_t frame = frame_number(decoder, (LocalFrame){function->name, instance->stack_top, size});
    instance->stack_top += words;
    uint32_t *most = instance->in_callee ? &decoder->kernel->level_frames : &decoder->stack_words;
    *most = MAX(*most, instance->stack_top);

    Slot name = op.out[0], high = decoder_constant(decoder, HIGH_LOCAL | frame << FRAME_SHIFT);
    Op naming = op_move(name, high, op.site);
    if (instance->in_callee) {
        naming.kind = OP_EFFECT;
        naming.run = run_name_frame;
    }
    append(decoder, naming);
    append(decoder, (Op){run_open_frame, .in = {name}, .inputs = 1, .kind = OP_EFFECT,
                         .mode = taint_is_library(function->site), .site = op.site});
}

// --- Calls

static void through_mailbox(Decoder *decoder, RegisterRange span, bool outward, const Site *site)
{
    for (uint32_t i = 0; i < span.count; i++) {
        Slot own = slot_new(TAG_REGISTER, span.first + i);
        append(decoder, outward ? op_move(mailbox(i), own, site) : op_move(own, mailbox(i), site));
    }
}

static uint32_t callee_number(Decoder *decoder, const PtxFunction *function)
{
    Kernel *kernel = decoder->kernel;
    FOR_EACH (callee, kernel->callees)
        if (callee->function == function)
            return (uint32_t)(callee - kernel->callees);
    arrput(kernel->callees, ((Callee){.function = function, .label = decoder->code.labels++}));
    return (uint32_t)arrlen(kernel->callees) - 1;
}

static void offer_callee(Decoder *decoder, const PtxModule *module, const char *name,
                         const Call *call)
{
    const PtxFunction *function = ptx_resolve(decoder->kernel->program, module, name).function;
    if (function && function->has_body && !function->is_kernel &&
        routine_of(decoder, function)->parameters.count == call->arguments.count)
        callee_number(decoder, function);
}

// A pointer may lead to any function whose address the program takes, in any kernel.
static void offer_all_callees(Decoder *decoder, const Call *call)
{
    FOR_EACH (module, decoder->kernel->program->modules) {
        FOR_EACH (variable, (*module)->variables)
            FOR_EACH (relocation, (*variable)->relocations)
                offer_callee(decoder, *module, relocation->symbol, call);
        FOR_EACH (function, (*module)->functions)
            FOR_EACH (move, (*function)->instructions)
                if (starts_with(move->opcode, "mov.") && move->operand_count == 2 &&
                    move->operands[1].kind == PTX_SYMBOL)
                    offer_callee(decoder, *module, move->operands[1].name, call);
    }
}

static bool can_inline(Decoder *decoder, const Instance *instance, const Call *call)
{
    if (!call->callee || !call->callee->has_body || instance->depth == DEEPEST_INLINING)
        return false;
    for (const Instance *outer = instance; outer; outer = outer->caller)
        if (outer->routine->function == call->callee)
            return false;
    const Routine *routine = routine_of(decoder, call->callee);
    // Short routines that each call the next twice would otherwise grow without end.
    ptrdiff_t most_ops = arrlen(routine->code.ops) < ALWAYS_INLINED ? 2 * MOST_OPS : MOST_OPS;
    return routine->parameters.count == call->arguments.count &&
           routine->results.count == call->results.count && arrlen(decoder->code.ops) < most_ops;
}

static void copy_call(Decoder *decoder, const Instance *instance, Op op)
{
    Call call = *(const Call *)op.data;
    call.arguments.first += instance->first_register;
    call.results.first += instance->first_register;
    if (can_inline(decoder, instance, &call)) {
        copy_routine(decoder,
                     &(Instance){routine_of(decoder, call.callee), instance, op.site,
                                 .parameters = call.arguments, .results = call.results,
                                 .stack_top = instance->stack_top, .depth = instance->depth + 1,
                                 .in_callee = instance->in_callee});
        return;
    }

    op.kind = OP_EFFECT;
    if (!call.callee) {
        offer_all_callees(decoder, &call);
        op.run = run_call_pointer;
    } else if (call.callee->has_body) {
        op.label = callee_number(decoder, call.callee);
        op.run = run_call;
    } else {
        builtin_bind(&op, call.callee->name, call.arguments.count);
    }
    through_mailbox(decoder, call.arguments, true, op.site);
    append(decoder, op);
    through_mailbox(decoder, call.results, false, op.site);
}

static void copy_routine(Decoder *decoder, Instance *instance)
{
    const Code *code = &instance->routine->code;
    instance->first_register = decoder_registers(decoder, &decoder->code, code->registers).first;
    instance->first_label = decoder->code.labels;
    decoder->code.labels += code->labels;

    FOR_EACH (original, code->ops) {
        Op op = *original;
        for (int i = 0; i < op.inputs; i++)
            op.in[i] = rename_slot(instance, op.in[i]);
        for (int i = 0; i < op.outputs; i++)
            op.out[i] = rename_slot(instance, op.out[i]);
        op.label += instance->first_label;
        op.site = site_in(instance, op.site);

        if (op.kind == OP_CALL)
            copy_call(decoder, instance, op);
        else if (op.kind == OP_FRAME)
            open_frame(decoder, instance, op);
        else
            append(decoder, op);
    }
    append(decoder, op_label(instance->first_label + RETURN_LABEL));
}

static RegisterRange fresh_span(Decoder *decoder, uint32_t count)
{
    return decoder_registers(decoder, &decoder->code, count);
}

static void copy_callee(Decoder *decoder, uint32_t number)
{
    Callee callee = decoder->kernel->callees[number];
    const Site *site = callee.function->site;
    Instance instance = {routine_of(decoder, callee.function), .in_callee = true};
    instance.parameters = fresh_span(decoder, instance.routine->parameters.count);
    instance.results = fresh_span(decoder, instance.routine->results.count);

    append(decoder, op_label(callee.label));
    append(decoder, (Op){run_enter, .kind = OP_EFFECT, .label = number, .site = site});
    through_mailbox(decoder, instance.parameters, false, site);
    copy_routine(decoder, &instance);
    through_mailbox(decoder, instance.results, true, site);
    append(decoder, (Op){run_leave, .kind = OP_STOP, .label = number, .site = site});
}

void inline_calls(Decoder *decoder)
{
    const PtxFunction *function = decoder->kernel->function;
    decoder->entry_label = decoder->code.labels++;
    append(decoder, op_label(decoder->entry_label));
    copy_routine(decoder, &(Instance){.routine = routine_of(decoder, function)});
    append(decoder, (Op){run_exit, .kind = OP_STOP, .site = function->site});

    // The callees go before the kernel's own code.
    Op *own = decoder->code.ops;
    decoder->code.ops = NULL;
    for (uint32_t number = 0; number < arrlen(decoder->kernel->callees); number++)
        copy_callee(decoder, number);
    memcpy(arraddnptr(decoder->code.ops, arrlen(own)), own, arrlen(own) * sizeof(Op));
    arrfree(own);
}
