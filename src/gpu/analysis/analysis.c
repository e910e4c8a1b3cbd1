// Chooses the checks of each instruction, and omits checks that could find nothing.
#include "gpu/analysis/analysis.h"

#include "finding/exemption.h"
#include "gpu/device/protocol.h"
#include "gpu/instrument/probe.h"

// --- Accesses

static PtxSpace space_of(const Step *step)
{
    const PtxVariable *variable = provenance_variable(step->provenance);
    PtxSpace space = step->access.space;
    if (!space && !(step->access.roots & (ROOT_PRIVATE | ROOT_UNKNOWN)))
        space = PTX_SPACE_GLOBAL;
    else if (!space && variable && step->access.roots == ROOT_PRIVATE)
        space = variable->space;
    return space == PTX_SPACE_CONST ? PTX_SPACE_GLOBAL : space;
}

// A constant offset within a frame is in bounds, and the driver's own memory has no known bounds.
static bool needs_no_check(const Step *step)
{
    const PtxVariable *variable = provenance_variable(step->provenance);
    if (step->space == PTX_SPACE_LOCAL)
        return !variable || variable->space != PTX_SPACE_LOCAL ||
               (!step->provenance.is_indexed && step->provenance.offset >= 0 &&
                (uint64_t)step->provenance.offset + step->access.size <= variable->size);
    return step->space >= PTX_SPACE_PARAM || step->provenance.is_foreign;
}

static void analyze_access(const Analysis *analysis, const Ir *ir, Step *step)
{
    const Instruction *instruction = step->instruction;
    const PtxOperand *address =
        is_probe(instruction) ? probed_address(instruction) : ir_address(instruction);
    step->provenance = provenance_in(ir_provenance(ir, address), step->access.space);
    step->space = space_of(step);
    step->reads = instruction->effect != EFFECT_STORE;
    step->writes = instruction->effect != EFFECT_LOAD;
    if (step->access.is_async && !step->space) // st.async
        step->space = PTX_SPACE_SHARED;
    step->updates = instruction->effect == EFFECT_ATOMIC && !step->access.assigns;
    step->is_judged =
        step->space != PTX_SPACE_SHARED || (step->access.may_race_in_shared && !analysis->is_tiled);
    step->acquires = step->access.strength != STRENGTH_PLAIN && step->access.is_used &&
                     step->space != PTX_SPACE_LOCAL;
    step->kind = needs_no_check(step) || (step->access.is_async && !analysis->is_clocked)
                     ? STEP_OTHER
                     : STEP_ACCESS;
    if (step->space == PTX_SPACE_SHARED &&
        !ir->traits.reaches_peers) // only its own block can reach it
        step->access.scope = SCOPE_DEVICE;
}

bool steps_share_an_array(const Step *a, const Step *b)
{
    if (a->space != b->space && a->space != PTX_SPACE_GENERIC && b->space != PTX_SPACE_GENERIC)
        return false;
    const PtxVariable *first = provenance_variable(a->provenance),
                      *second = provenance_variable(b->provenance);
    Roots both = a->access.roots & b->access.roots;
    return (a->access.roots | b->access.roots) & ROOT_UNKNOWN || both & ARGUMENT_ROOTS ||
           (both && (!first || !second || first == second));
}

static void find_mixed_widths(Analysis *analysis)
{
    Step **accesses = NULL;
    for (Step *step = analysis->steps; step < analysis->steps + analysis->count; step++)
        if (step->kind == STEP_ACCESS)
            arrput(accesses, step);
    FOR_EACH (each, accesses) {
        Step *wide = *each;
        for (ptrdiff_t i = 0; wide->access.size > 4 && !wide->access.is_async &&
                              !wide->meets_narrower && i < arrlen(accesses);
             i++)
            wide->meets_narrower = accesses[i]->access.size < wide->access.size &&
                                   (wide->writes || accesses[i]->writes) &&
                                   steps_share_an_array(wide, accesses[i]);
    }
    arrfree(accesses);
}

// An atomic needs no fence before a later access to the same word, if that word is a flag.
static void find_reads_of_data(Analysis *analysis)
{
    Step *end = analysis->steps + analysis->count, **flags = NULL;
    for (Step *step = analysis->steps; step < end; step++)
        if (step->acquires && !step->access.is_mbarrier)
            arrput(flags, step);
    for (Step *load = analysis->steps; flags && load < end; load++) {
        load->avoids_flags = load->kind == STEP_ACCESS && !load->writes;
        FOR_EACH (flag, flags)
            load->avoids_flags &= !steps_share_an_array(load, *flag);
    }
    arrfree(flags);
}

// --- Instructions

// Other instructions that touch memory are checked through their probes, or not at all.
static bool is_checked_access(const Instruction *instruction)
{
    return ir_accesses_memory(instruction) && ir_address(instruction) &&
           (OPCODE_IS(instruction->opcode, PTX_ld, PTX_ldu, PTX_st, PTX_atom, PTX_red) ||
            is_probe(instruction));
}

// An unknown instruction runs unchanged, unless it could touch memory.
static bool is_beyond_checks(const Ir *ir, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    if (instruction->effect == EFFECT_UNKNOWN && (ir_address(instruction) || opcode->operation))
        return true;
    if (is_checked_access(instruction) &&
        (!instruction->access.size || instruction->access.size > WIDEST_ACCESS))
        return true;
    return is_beyond_clocks(ir, instruction);
}

static StepKind kind_of(const Instruction *instruction)
{
    if (instruction->effect == EFFECT_BARRIER)
        return ir_barrier_count(instruction) ? STEP_COUNTED_BARRIER : STEP_BARRIER;
    if (instruction->effect == EFFECT_WARP_SYNC)
        return STEP_WARP_SYNC;
    if (instruction->effect == EFFECT_DECLARE && instruction->opcode->operation == PTX_subscript)
        return STEP_SUBSCRIPT;
    if (instruction->opcode->operation == PTX_griddepcontrol &&
        opcode_has(instruction->opcode, MOD_wait))
        return STEP_AWAIT_LAUNCH;
    if (ir_calls_callee(instruction))
        return STEP_CALL;
    bool asserts = instruction->effect == EFFECT_CALL &&
                   external_named(instruction->callee) == EXTERNAL_ASSERTION;
    return asserts || OPCODE_IS(instruction->opcode, PTX_trap, PTX_brkpt) ? STEP_ABORT : STEP_OTHER;
}

static Step step_for(const Analysis *analysis, const Ir *ir, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    Step step = {kind_of(instruction), instruction, .releases = false};
    if (ir_accesses_memory(instruction) || instruction->effect == EFFECT_FENCE)
        step.access = instruction->access;
    step.releases = step.access.releases;
    step.is_for_all = step.releases && site_is_under_algorithm(instruction->site);
    step.acquires = step.access.is_mbarrier && step.access.acquires;
    step.is_compared = step.kind == STEP_BARRIER && instruction->barrier.may_diverge &&
                       !analysis->is_tiled && !ir->traits.has_async_units &&
                       (opcode->operation == PTX_bar || opcode_has(opcode, MOD_aligned));
    if (is_checked_access(instruction))
        analyze_access(analysis, ir, &step);
    return step;
}

// --- The whole kernel

static bool polls(const Step *step)
{
    return step->acquires && step->space != PTX_SPACE_SHARED && !step->access.is_mbarrier;
}

// Each instruction of a loop lies between some backward branch and its target.
static bool polls_in_loop(const Analysis *analysis, const Ir *ir)
{
    int64_t latest = -1;
    for (uint32_t i = 0; i < analysis->count; i++) {
        latest = polls(&analysis->steps[i]) ? i : latest;
        if (ir->code[i].effect == EFFECT_BRANCH && ir->code[i].target <= latest)
            return true;
    }
    return analysis->polls && ir->callees;
}

static void sum_up(Analysis *analysis, const Ir *ir, const Step *step)
{
    const Instruction *instruction = step->instruction;
    if (is_beyond_checks(ir, instruction))
        analysis->obstacle = must_format("it has the instruction `%s`", instruction->opcode->text);
    analysis->has_barriers |= instruction->effect == EFFECT_BARRIER;
    analysis->has_releases |= step->releases || step->kind == STEP_COUNTED_BARRIER;
    analysis->has_unseen_writes |= OPCODE_IS(instruction->opcode, PTX_sust, PTX_sured);
    analysis->polls |= polls(step);
    analysis->may_abort |= step->kind == STEP_ABORT || step->kind == STEP_CALL;
    if (instruction->opcode->operation == PTX_cvta && instruction->opcode->space == PTX_SPACE_PARAM)
        analysis->tolerates |= TOLERATES_READS;
    if (ir_operand(instruction, 1)->kind == PTX_SYMBOL &&
        starts_with(instruction->operands[1].name, "%reserved"))
        analysis->tolerates |= TOLERATES_SHARED;
    if (step->kind != STEP_ACCESS)
        return;
    analysis->has_strong_accesses |=
        step->access.strength != STRENGTH_PLAIN && step->space != PTX_SPACE_SHARED;
    analysis->judges_shared |=
        step->is_judged && !step->access.is_async && step_may_reach(step, PTX_SPACE_SHARED);
    if (!step_may_reach(step, PTX_SPACE_GLOBAL))
        return;
    if (step->reads)
        analysis->read |= step->access.roots;
    if (step->writes && !step->is_tensor)
        analysis->written |= step->access.roots;
    if (analysis_root(step) >= 0)
        analysis->sole_roots |= step->access.roots;
    analysis->has_unrooted |=
        step->access.is_async || (analysis_root(step) < 0 && !analysis_variable(step));
}

static void check_names(Analysis *analysis, const Ir *ir)
{
    FOR_EACH (variable, ir->globals)
        if (!(*variable)->address)
            analysis->obstacle =
                must_format("the driver does not say where %s is", (*variable)->name);
    FOR_EACH (function, ir->externals) {
        External external = external_named(*function);
        analysis->allocates |= external == EXTERNAL_MALLOC || external == EXTERNAL_ALIGNED_MALLOC;
        analysis->sets_conditions |= is_condition_setter(*function);
        if (!external && !is_condition_setter(*function))
            analysis->obstacle =
                must_format("it calls %s, which comes without PTX", (*function)->name);
    }
}

Analysis analyze(const Ir *ir, bool is_tiled, bool trusts_schedule)
{
    Analysis analysis = {NEW_ARRAY(Step, arrlen(ir->code)), (uint32_t)arrlen(ir->code),
                         .is_tiled = exempt(EXEMPT_TILED_KERNEL, is_tiled),
                         .is_clocked = needs_clocks(ir) && !trusts_schedule,
                         .may_overlap = may_overlap_launches(ir->kernel->module)};
    for (uint32_t i = 0; i < analysis.count; i++) {
        analysis.steps[i] = step_for(&analysis, ir, &ir->code[i]);
        if (analysis.is_clocked)
            analyze_clocked(&analysis, ir, &analysis.steps[i]);
        sum_up(&analysis, ir, &analysis.steps[i]);
    }
    analysis.polls_in_loop = polls_in_loop(&analysis, ir);
    check_names(&analysis, ir);
    find_mixed_widths(&analysis);
    find_reads_of_data(&analysis);
    analyze_poison(&analysis, ir);
    if (!analysis.is_clocked) // where every access to shared memory leaves a mark
        analyze_batches(&analysis, ir);
    analyze_dropped_loads(&analysis);
    analyze_repeats(&analysis, ir);
    analyze_bit_tests(&analysis, ir);
    return analysis;
}
