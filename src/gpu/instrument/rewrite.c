// Puts a call of device.cu before each access, barrier and fence.
//
// The race check's slow paths take so many registers that a kernel spills even where it never
// enters them, and most of the time that it takes to compile. So a launch that cannot race gets a
// lean text without them. That has a lean body, a proven one for launches whose global addresses
// are known to be in bounds, and one for the sample of blocks whose shared memory is checked for
// races; see analysis/repeats.c.
#include "gpu/instrument/rewriter.h"

enum {
    OLDEST_TARGET = 75,
    // Beyond these, the assembler takes longer than the kernel saves.
    MOST_INLINED_GLOBALS = 192,
    MOST_INLINED_SITES = 400,
    MOST_INLINED_BOUNDS = 2000,
    MOST_CELLS_IN_SHARED = 2048,
};

// --- Steps

// Threads that diverge at a barrier must still get past it, so it is emitted without .aligned.
static const Opcode *unaligned(const Opcode *barrier)
{
    Opcode opcode = opcode_with(*barrier, MOD_aligned, false);
    opcode.operation = PTX_barrier;
    return opcode_make(opcode);
}

// Only the race check and the comparison of barriers ask what a thread has synchronized with.
static bool keeps_order(const Rewriter *rewriter)
{
    return rewriter->body < BODY_LEAN || rewriter->compares_each_block;
}

static void emit_checked(Rewriter *rewriter, const Step *step)
{
    Instruction instruction = *step->instruction;
    uint32_t site = rewriter->site_of[position_of(rewriter, step)];
    bool is_clocked = rewriter->kernel->analysis.is_clocked;
    if (step->releases && rewriter->body < BODY_LEAN)
        CALL(rewriter, "%self", "release", THREAD " 32 %d 32 %d",
             step->instruction->access.scope >= SCOPE_DEVICE, step->is_for_all);
    if (step->releases && is_clocked)
        CALL(rewriter, "%self", "release_to_flags", ACTOR);
    if (step->acquires && rewriter->body < BODY_LEAN)
        CALL_SHORT(rewriter, "%self", "acquire", THREAD);
    if (step->kind == STEP_ACCESS) {
        rewrite_access(rewriter, step);
        if (step->acquires && is_clocked)
            CALL(rewriter, "%self", "acquire_from_flags", ACTOR);
        return;
    }
    if (step->kind == STEP_CLOCKED) {
        rewrite_clocked(rewriter, step);
        return;
    }
    if (step->kind == STEP_BARRIER && keeps_order(rewriter)) {
        CALL_SHORT(rewriter, "%self", "barrier", THREAD " 64 %%step 32 %u 32 %d",
                   step->is_compared && !(step->repeats && rewriter->body >= BODY_LEAN) ? site + 1
                                                                                        : 0,
                   step->repeats);
    } else if (step->kind == STEP_COUNTED_BARRIER && keeps_order(rewriter)) {
        EMIT_ENDING_IN(rewriter, ir_barrier_count(&instruction), "mov.b32 %%low, ");
        CALL(rewriter, "%self", "counted_barrier", THREAD " 64 %%step 32 %%low");
    } else if (step->kind == STEP_WARP_SYNC && rewriter->body < BODY_LEAN) {
        EMIT_ENDING_IN(rewriter, instruction.operands, "mov.b32 %%low, ");
        CALL_SHORT(rewriter, "%self", "warp_sync", "64 %%self 32 %%low");
        if (is_clocked)
            rewrite_join(rewriter, &instruction);
    } else if (step->kind == STEP_ABORT) {
        CALL(rewriter, "%self", "abort", THREAD " 32 %u 64 0", site);
    }
    if (step->is_compared)
        instruction.opcode = unaligned(instruction.opcode);
    if (is_clocked && instruction.effect == EFFECT_BARRIER)
        rewrite_clocked_barrier(rewriter, &instruction);
    else
        print_instruction(&rewriter->printer, &instruction);
    if (step->kind == STEP_AWAIT_LAUNCH)
        CALL(rewriter, "%self", "await_launch", THREAD);
}

// The checks need registers in every warp, so none are moved between warps.
static bool has_no_code(const Step *step, bool is_checked)
{
    return step->instruction->effect == EFFECT_DECLARE ||
           step->instruction->opcode->operation == PTX_setmaxnreg ||
           (is_probe(step->instruction) && (!is_checked || step->access.is_async));
}

static void emit_step(Rewriter *rewriter, const Step *step, uint32_t position)
{
    const PtxOperand *guard = step->instruction->guard;
    bool is_checked =
        (step->kind != STEP_OTHER && step->kind != STEP_BRANCH) || step->releases || step->acquires;
    if (rewrite_is_proven(rewriter, step) && !step->writes)
        is_checked = false;
    if (step->kind == STEP_BRANCH && (rewriter->body != BODY_PROVEN || rewriter->kernel->roots)) {
        rewrite_poison(rewriter, step);
        CALL_SHORT(rewriter, "%self", "branch", THREAD " 32 %%low 32 %u",
                   rewriter->site_of[position]);
    }
    if (step->instruction->effect == EFFECT_CALL ||
        OPCODE_IS(step->instruction->opcode, PTX_enter, PTX_leave)) {
        rewrite_call(rewriter, step);
        return;
    }
    if (step->kind == STEP_SUBSCRIPT)
        rewrite_subscript(rewriter, step, rewriter->site_of[position]);
    if (has_no_code(step, is_checked) || rewrite_exit(rewriter, step))
        return;
    rewrite_result_uses(rewriter, step);
    for (uint32_t i = 0; i < step->instruction->operand_count - is_probe(step->instruction); i++)
        print_preparation(&rewriter->printer, &step->instruction->operands[i]);
    if (step->may_poison)
        EMIT(rewriter, "mov.b32 %%poisoned%u, 0;\n", rewriter->site_of[position]);
    if (guard)
        EMIT(rewriter, "@%s%%r%u ", guard->negated != is_checked ? "!" : "", guard->index);
    if (!is_checked) {
        print_instruction(&rewriter->printer, step->instruction);
        if (step->is_among_bit_tests)
            EMIT(rewriter, "or.b32 %%r%u, %%r%u, %%zero;\n", step->instruction->operands->index,
                 step->instruction->operands->index);
        return;
    }
    if (guard)
        EMIT(rewriter, "bra skipped_%u;\n", position);
    emit_checked(rewriter, step);
    if (guard)
        EMIT(rewriter, "skipped_%u:\n", position);
}

// --- Batches

static bool share_a_base(const Step *a, const Step *b)
{
    if (a->kind != STEP_ACCESS || b->kind != STEP_ACCESS || a->access.size != b->access.size)
        return false;
    const PtxOperand *first = &a->instruction->operands[1], *second = &b->instruction->operands[1];
    return first->items->kind == PTX_REGISTER && second->items->kind == PTX_REGISTER &&
           first->items->index == second->items->index &&
           (first->integer - second->integer) % a->access.size == 0;
}

// Whether a load lies between two others of the batch, whose bounds checks then cover it.
static bool is_flanked(const Step *step, const Step *batch)
{
    bool below = false, above = false;
    for (const Step *other = batch; other < batch + batch->batch; other++) {
        int64_t distance = share_a_base(step, other) ? other->instruction->operands[1].integer -
                                                           step->instruction->operands[1].integer
                                                     : 0;
        below |= distance < 0;
        above |= distance > 0;
    }
    return below && above;
}

// Emits the steps twice: unchecked, for when all the loads are in bounds, and with their checks.
static void emit_batch(Rewriter *rewriter, const Step *batch)
{
    uint32_t position = position_of(rewriter, batch);
    const Step *end = batch + batch->batch;
    EMIT(rewriter, "mov.b32 %%verdict, 0;\n");
    for (const Step *step = batch; step < end; step++) {
        if (step->kind != STEP_ACCESS || is_flanked(step, batch))
            continue;
        rewrite_address(rewriter, step->instruction);
        EMIT(rewriter, "cvt.u32.u64 %%low, %%address;\n");
        rewrite_array_choice(rewriter, ir_shared_array(rewriter->kernel->ir, step->provenance),
                             true);
        CALL_SHORT(rewriter, "%verdict", "strays",
                   "32 %%verdict 32 %%low 32 %%offset 32 %%size 32 %u", step->access.size);
    }
    EMIT(rewriter, "setp.ne.u32 %%ok, %%verdict, 0;\n@%%ok bra one_by_one_%u;\n", position);
    for (const Step *step = batch; step < end; step++) {
        Step bare = *step;
        bare.kind = step->kind == STEP_SUBSCRIPT ? STEP_SUBSCRIPT : STEP_OTHER;
        emit_step(rewriter, &bare, position_of(rewriter, step));
    }
    EMIT(rewriter, "bra batch_done_%u;\none_by_one_%u:\n", position, position);
    for (const Step *step = batch; step < end; step++)
        emit_step(rewriter, step, position_of(rewriter, step));
    EMIT(rewriter, "batch_done_%u:\n", position);
}

// --- The module

static void emit_head(Rewriter *rewriter)
{
    const Rewritten *kernel = rewriter->kernel;
    print_declarations(&rewriter->printer);

    EMIT(rewriter, ".visible .entry " CHECKED_KERNEL_NAME "(");
    print_parameters(rewriter->printer.text, kernel->ir->kernel->parameters);
    EMIT(rewriter, "%s.param .align 16 .b8 " ARGUMENTS "[%zu])\n{\n",
         kernel->ir->kernel->parameters ? ", " : "", rewritten_own_bytes(kernel));
    print_locals(&rewriter->printer);
    EMIT(rewriter,
         ".reg .b64 %%context, %%self, %%interval, %%step, %%shared_cells;\n"
         ".reg .b64 %%address, %%wide, %%start, %%limit, %%loaded_from;\n"
         ".reg .b64 %%cells, %%states, %%touched, %%map_bytes;\n"
         ".reg .pred %%ok, %%was_loaded;\n"
         ".reg .b32 %%verdict, %%value, %%low, %%high, %%array, %%offset, %%size, %%first;\n"
         ".reg .b32 %%zero, %%plain, %%poisoned<%td>;\nmov.b32 %%plain, 0;\n",
         arrlen(kernel->sites) + 1);
}

static void emit_start(Rewriter *rewriter)
{
    const Rewritten *kernel = rewriter->kernel;
    EMIT(rewriter, "mov.b64 %%wide, " ARGUMENTS ";\ncvta.param.u64 %%context, %%wide;\n");
    LOAD_ARGUMENT(rewriter, "%wide", offsetof(GpuContext, block_mask));
    LOAD_ARGUMENT(rewriter, "%step", offsetof(GpuContext, barrier_step));
    EMIT(rewriter, "neg.s64 %%interval, %%step;\nor.b64 %%interval, %%interval, %%wide;\n");
    EMIT(rewriter, "ld.param.b32 %%zero, [" ARGUMENTS "+%zu];\n", offsetof(GpuContext, zero));
    CALL_SHORT(rewriter, "%self", "begin", "64 %%context 64 %%wide");
    if (kernel->has_cells_in_shared) {
        EMIT(rewriter,
             ".shared .align 8 .b64 cells_in_shared[%u];\nmov.u64 %%wide, cells_in_shared;\n",
             kernel->static_shared_words);
        CALL(rewriter, "%shared_cells", "cells_in_shared", "64 %%wide 32 %u",
             kernel->static_shared_words);
    } else if (kernel->ir->shared) {
        CALL(rewriter, "%shared_cells", "cells_in_global", "64 %%context");
    }
    if (kernel->analysis.is_clocked)
        rewrite_begin_clocks(rewriter);
    rewrite_call_stack(rewriter);
}

static void emit_body(Rewriter *rewriter)
{
    const Analysis *analysis = &rewriter->kernel->analysis;
    for (uint32_t i = 0; i < analysis->count; i++) {
        const Step *step = &analysis->steps[i];
        if (step->instruction->is_target)
            EMIT(rewriter, "L%u:\n", i);
        if (step->batch && rewriter->inlines_bounds) {
            emit_batch(rewriter, step);
            i += step->batch - 1;
            continue;
        }
        if (step->judges && rewriter->body < BODY_LEAN)
            rewrite_late_check(rewriter, step);
        emit_step(rewriter, step, i);
    }
}

static void emit_lean_bodies(Rewriter *rewriter)
{
    bool has_sample = false;
    FOR_EACH (site, rewriter->kernel->sites) {
        const Step *step = *site;
        has_sample |=
            step->repeats &&
            (step->is_compared || (step->is_judged && step_may_reach(step, PTX_SPACE_SHARED)));
        rewriter->compares_each_block |= step->is_compared && !step->repeats;
    }
    if (has_sample) {
        CALL_SHORT(rewriter, "%low", "is_sampled", "64 %%self");
        EMIT(rewriter, "setp.ne.u32 %%ok, %%low, 0;\n@%%ok bra.uni body_%d;\n", BODY_SAMPLE);
    }
    EMIT(rewriter,
         "ld.param.b32 %%low, [" ARGUMENTS "+%zu];\nsetp.eq.u32 %%ok, %%low, 0;\n"
         "@%%ok bra.uni body_%d;\n",
         offsetof(GpuContext, is_proven), BODY_LEAN);
    for (Body body = BODY_PROVEN; body >= (has_sample ? BODY_SAMPLE : BODY_LEAN); body--) {
        rewriter->body = body;
        EMIT(rewriter, "body_%d:\n{\n", body);
        emit_body(rewriter);
        EMIT(rewriter, "ret;\n}\n");
    }
}

static char *kernel_text(Rewriter *rewriter, bool is_lean)
{
    char *text = NULL;
    size_t length = 0;
    rewriter->printer.text = open_memstream(&text, &length);
    emit_head(rewriter);
    emit_start(rewriter);
    (is_lean ? emit_lean_bodies : emit_body)(rewriter);
    EMIT(rewriter, "}\n");
    fclose(rewriter->printer.text);
    return text;
}

static Rewriter new_rewriter(Rewritten *kernel)
{
    Rewriter rewriter = {
        kernel, {.ir = kernel->ir}, NEW_ARRAY(uint32_t, kernel->analysis.count), .inlines = false};
    uint32_t sites = 0, checks = 0;
    for (ptrdiff_t i = 0; i < kernel->analysis.count; i++) {
        StepKind kind = kernel->analysis.steps[i].kind;
        rewriter.site_of[i] = sites;
        sites += kind != STEP_OTHER;
        checks += kind != STEP_OTHER && kind != STEP_SUBSCRIPT;
    }
    rewriter.inlines = !kernel->ir->kernel->module->debug && checks <= MOST_INLINED_SITES;
    rewriter.inlines_bounds = !kernel->ir->kernel->module->debug && checks <= MOST_INLINED_BOUNDS;
    return rewriter;
}

static void free_rewriter(Rewriter *rewriter)
{
    rewrite_free_calls(rewriter);
    hmfree(rewriter->watched);
    free(rewriter->site_of);
}

// For the tests and the benchmark, which pass each saved file to ptxas.
static void save(const char *ptx)
{
    static unsigned saved;
    const char *folder = getenv("WARPCHECK_KEEP_PTX");
    char *path = must_format("%s/%u.ptx", folder ?: "", ++saved);
    FILE *file = folder ? fopen(path, "we") : NULL;
    if (file) {
        fputs(ptx, file);
        fclose(file);
    }
    free(path);
}

char *rewritten_ptx(const Rewritten *kernel, bool is_lean)
{
    Rewriter rewriter = new_rewriter((Rewritten *)kernel);
    rewrite_plan_calls(&rewriter);
    char *own = kernel_text(&rewriter, is_lean), *text = NULL;
    size_t length = 0;
    const PtxModule *module = kernel->ir->kernel->module;
    uint32_t version = MAX(module->version, library_version());
    rewriter.printer.text = open_memstream(&text, &length);
    EMIT(&rewriter, ".version %u.%u\n.target sm_%u%s\n.address_size 64\n", version / 10,
         version % 10, kernel->target,
         kernel->target == module->target ? module->target_suffix : "");
    library_print(library_of(&rewriter), own);
    fputs(own, rewriter.printer.text);
    fclose(rewriter.printer.text);
    free(own);
    free_rewriter(&rewriter);
    save(text);
    return text;
}

// --- The plan

static void plan(Rewritten *kernel)
{
    const Analysis *analysis = &kernel->analysis;
    ptrdiff_t globals = 0;
    for (const Step *step = analysis->steps; step < analysis->steps + analysis->count; step++) {
        if (step->kind != STEP_OTHER)
            arrput(kernel->sites, step);
        if (step->kind == STEP_ACCESS)
            rewrite_add_root(kernel, step);
        globals += step_may_reach(step, PTX_SPACE_GLOBAL);
    }
    kernel->argument_roots = (uint32_t)MIN(kernel->ir->kernel->parameter_bytes / 8, ROOT_ARGUMENTS);
    FOR_EACH (array, kernel->ir->shared)
        kernel->static_shared_words +=
            ir_is_dynamic_shared(*array) ? 0 : (uint32_t)((*array)->size + 3) / 4;
    // More shared memory could keep blocks that wait for each other from running together.
    kernel->has_cells_in_shared =
        analysis->judges_each_block && !analysis->is_clocked && kernel->ir->shared &&
        !ir_is_dynamic_shared(arrlast(kernel->ir->shared)) && !analysis->polls &&
        kernel->static_shared_words <= MOST_CELLS_IN_SHARED;

    Rewriter rewriter = new_rewriter(kernel);
    kernel->inlines_only_bounds = !rewriter.inlines || globals > MOST_INLINED_GLOBALS;
    kernel->may_be_lean = rewriter.inlines_bounds && !analysis->is_clocked &&
                          !analysis->has_unrooted && !analysis->judges_each_block &&
                          !kernel->ir->callees;
    int most_sites = analysis->is_clocked ? MOST_CLOCKED_SITES : MOST_SITES;
    kernel->obstacle = arrlen(kernel->sites) < most_sites
                           ? rewrite_plan_calls(&rewriter)
                           : must_format("it has more than %d accesses", most_sites);
    free_rewriter(&rewriter);
}

// The start of a callee, and each return point, are branch targets in the text.
static void mark_call_targets(Ir *ir)
{
    ir->code[ir->start].is_target = true;
    FOR_EACH (instruction, ir->code) {
        instruction->is_target |= instruction->opcode->operation == PTX_enter;
        if (instruction->effect == EFFECT_CALL)
            instruction[1].is_target = true;
    }
}

const Rewritten *rewrite(const PtxProgram *program, const PtxFunction *kernel,
                         RewriteOptions options)
{
    static HASH_MAP(const PtxFunction *, const Rewritten *) rewritten[2];
    const Rewritten *known = hmget(rewritten[options.trusts_schedule], kernel);
    if (known && (!known->ir->callees || known->options.stack_limit == options.stack_limit))
        return known;

    Rewritten *result = NEW(Rewritten);
    result->ir = ir_build(program, kernel);
    result->options = options;
    result->target = MAX(MIN(kernel->module->target, options.device), OLDEST_TARGET);
    probes_add(result->ir);
    mark_call_targets(result->ir);
    result->analysis = analyze(result->ir, options.is_tiled, options.trusts_schedule);
    result->is_scheduled_by_compiler = is_scheduled_by_compiler(&result->analysis, result->ir);
    result->obstacle = result->analysis.obstacle;
    if (!result->obstacle)
        plan(result);
    hmput(rewritten[options.trusts_schedule], kernel, result);
    return result;
}
