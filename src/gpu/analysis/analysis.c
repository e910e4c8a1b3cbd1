// Classifies each instruction, and then spares those checks that could find nothing.
#include "finding/exemption.h"
#include "gpu/analysis/analyzer.h"
#include "gpu/device/protocol.h"

enum { FURTHEST_GUESS = 400 }; // instructions

const PtxOperand *analysis_address_in(const PtxInstruction *instruction)
{
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_ADDRESS)
            return &instruction->operands[i];
    return NULL;
}

static bool is_surely_variable(const Step *step)
{
    return step->provenance.variable && !step->provenance.is_unknown &&
           !step->provenance.is_foreign;
}

int analysis_shared_array(const Analysis *analysis, const Step *step)
{
    const PtxVariable *variable = step->provenance.variable;
    if (!is_surely_variable(step) || variable->space != PTX_SPACE_SHARED)
        return -1;
    int index = 0;
    while (analysis->shared[index] != variable && !is_dynamic_shared(analysis->shared[index]))
        index++;
    return index;
}

int analysis_root(const Step *step)
{
    Provenance provenance = step->provenance;
    bool is_one = __builtin_popcountll(provenance.parameters) == 1 && !provenance.is_unknown &&
                  !provenance.variable;
    return is_one ? __builtin_ctzll(provenance.parameters) : -1;
}

// --- Single instructions

static PtxSpace space_of(const Step *step)
{
    static const struct {
        const char *name;
        PtxSpace space;
    } spaces[] = {{"global", PTX_SPACE_GLOBAL},
                  {"const", PTX_SPACE_GLOBAL},
                  {"shared", PTX_SPACE_SHARED},
                  {"local", PTX_SPACE_LOCAL},
                  {"param", PTX_SPACE_PARAM}};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (opcode_has(step->instruction->opcode, spaces[i].name))
            return spaces[i].space;
    if (is_surely_variable(step) && !step->provenance.parameters)
        return step->provenance.variable->space == PTX_SPACE_CONST
                   ? PTX_SPACE_GLOBAL
                   : step->provenance.variable->space;
    return analysis_root(step) >= 0 ? PTX_SPACE_GLOBAL : PTX_SPACE_GENERIC;
}

bool analysis_is_in_algorithm(const Site *site)
{
    while (site && !site_is_in_algorithm(site))
        site = site->caller;
    return site;
}

static bool is_in_library(const Site *site)
{
    return site->file ? source_is_library(site->file) : site->caller && site->caller->file;
}

static Strength strength_of(const Step *step, uint8_t marks)
{
    const char *opcode = step->instruction->opcode;
    bool is_ordered = opcode_has(opcode, "relaxed") || opcode_has(opcode, "acquire") ||
                      opcode_has(opcode, "release");
    if (is_ordered || opcode_is(opcode, "atom red"))
        return opcode_has(opcode, "cta") && step->space != PTX_SPACE_SHARED ? STRENGTH_BLOCK_ATOMIC
                                                                            : STRENGTH_ATOMIC;
    if (opcode_has(opcode, "volatile") || opcode_has(opcode, "cv") || opcode_has(opcode, "wt"))
        return exempt(EXEMPT_POLLED_VOLATILE, marks & FLOW_DECIDES) ? STRENGTH_POLL
                                                                    : STRENGTH_VOLATILE;
    return exempt(EXEMPT_FIRST_GUESS, marks & FLOW_IS_GUESS) ? STRENGTH_ATOMIC : STRENGTH_PLAIN;
}

// A fixed place in a frame cannot stray. Nor is there any telling the bounds of what is not the
// program's.
static bool needs_no_check(const Step *step)
{
    const PtxVariable *variable = is_surely_variable(step) ? step->provenance.variable : NULL;
    if (step->space == PTX_SPACE_LOCAL)
        return !variable || variable->space != PTX_SPACE_LOCAL ||
               (!step->provenance.is_indexed &&
                (uint64_t)step->provenance.offset + step->size <= variable->size);
    return step->space == PTX_SPACE_PARAM || step->provenance.is_foreign;
}

static void analyze_access(Analyzer *analyzer, Step *step)
{
    const PtxInstruction *instruction = step->instruction;
    const char *opcode = instruction->opcode;
    uint8_t marks =
        flow_has_result(instruction) ? flow_marks_of(analyzer->marks, instruction->operands) : 0;
    step->provenance = flow_provenance_of(analyzer->provenances, analysis_address_in(instruction));
    step->space = space_of(step);
    step->size = opcode_element_bytes(opcode) * opcode_elements(opcode);
    step->reads = !opcode_is(opcode, "st");
    step->writes = !opcode_is(opcode, "ld ldu");
    step->strength = strength_of(step, marks);
    step->updates = step->reads && step->writes && !opcode_has(opcode, "exch");
    step->is_judged = true;
    step->decides = marks & FLOW_DECIDES;
    step->is_shuffled = marks & FLOW_IS_SHUFFLED;
    step->kind = needs_no_check(step) ? STEP_OTHER : STEP_ACCESS;

    // CUB's look-back hands over without fences; see cpu/check/conflict.c.
    bool is_flag = step->strength != STRENGTH_PLAIN && step->space != PTX_SPACE_LOCAL;
    step->releases = opcode_has(opcode, "release") || opcode_has(opcode, "acq_rel") ||
                     exempt(EXEMPT_LOOK_BACK,
                            is_flag && step->writes && site_is_algorithms_own(instruction->site));
    step->is_for_device = !opcode_has(opcode, "cta");
    step->is_for_all = analysis_is_in_algorithm(instruction->site);
    step->acquires = is_flag && marks & FLOW_IS_USED;
    if (!step->size || step->size > WIDEST_ACCESS)
        analyzer->result.obstacle = must_format("it has the instruction `%s`", opcode);
}

static void analyze_barrier(Analyzer *analyzer, Step *step)
{
    const PtxInstruction *instruction = step->instruction;
    bool has_count =
        instruction->operand_count > (opcode_has(instruction->opcode, "red") ? 3U : 1U);
    if (opcode_has(instruction->opcode, "warp")) {
        step->kind = STEP_WARP_SYNC;
    } else if (has_count) {
        step->kind = STEP_COUNTED_BARRIER;
        analyzer->result.has_releases = true;
        analyzer->result.has_barriers = true;
    } else {
        step->kind = STEP_BARRIER;
        analyzer->result.has_barriers = true;
    }
}

static void analyze_step(Analyzer *analyzer, Step *step)
{
    const PtxInstruction *instruction = step->instruction;
    const char *opcode = instruction->opcode;
    bool is_beyond = opcode_has(opcode, "bulk") || strstr(opcode, "cluster") ||
                     opcode_is(opcode, "setmaxnreg mapa") ||
                     (opcode_has(opcode, "async") && !opcode_is(opcode, "cp fence"));
    bool is_unjudged = opcode_is(
        opcode, "cp ldmatrix stmatrix wmma mbarrier prefetch prefetchu applypriority discard "
                "createpolicy tex tld4 txq suld sust sured suq");
    if (is_beyond || (analysis_address_in(instruction) && !is_unjudged &&
                      !opcode_is(opcode, "ld ldu st atom red"))) {
        analyzer->result.obstacle = must_format("it has the instruction `%s`", opcode);
    } else if (analysis_address_in(instruction) && !is_unjudged) {
        analyze_access(analyzer, step);
    } else if (opcode_is(opcode, "bar barrier")) {
        analyze_barrier(analyzer, step);
    } else if (opcode_is(opcode, "membar fence mbarrier") ||
               starts_with(opcode, "cp.async.mbarrier")) {
        step->acquires = opcode_is(opcode, "mbarrier");
        step->releases = !opcode_has(opcode, "proxy");
        step->is_for_all = analysis_is_in_algorithm(instruction->site);
        step->is_for_device = opcode_is(opcode, "membar fence") && !opcode_has(opcode, "cta");
    } else if (opcode_is(opcode, "trap brkpt") ||
               (opcode_is(opcode, "call") && instruction->operands->kind == PTX_SYMBOL &&
                strcmp(instruction->operands->name, "__assertfail") == 0)) {
        step->kind = STEP_ABORT;
    }
    analyzer->result.has_unseen_writes |= opcode_is(opcode, "sust sured");
    analyzer->result.tolerates |= starts_with(opcode, "cvta.param") ? TOLERATES_READS : 0;
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        if (instruction->operands[i].kind == PTX_SYMBOL &&
            starts_with(instruction->operands[i].name, "%reserved"))
            analyzer->result.tolerates |= TOLERATES_SHARED;
}

// --- Pairs of accesses

// A compare-and-swap loop may take its first guess from a plain read, and then take that apart.
static void find_guesses(Analyzer *analyzer)
{
    Step *steps = analyzer->result.steps;
    for (uint32_t i = 0; i < analyzer->count; i++) {
        if (steps[i].kind != STEP_ACCESS || !opcode_has(steps[i].instruction->opcode, "cas"))
            continue;
        const Site *loop = steps[i].instruction->site;
        for (Step *load = steps + i - MIN(i, FURTHEST_GUESS); load < steps + i; load++)
            if (load->kind == STEP_ACCESS && !load->writes && load->strength == STRENGTH_PLAIN &&
                load->provenance.parameters == steps[i].provenance.parameters &&
                load->provenance.variable == steps[i].provenance.variable &&
                exempt(EXEMPT_FIRST_GUESS,
                       is_in_library(load->instruction->site) && is_in_library(loop)))
                load->strength = STRENGTH_ATOMIC;
    }
}

static bool may_share_an_array(const Step *a, const Step *b)
{
    if (a->space != b->space && a->space != PTX_SPACE_GENERIC && b->space != PTX_SPACE_GENERIC)
        return false;
    return a->provenance.is_unknown || b->provenance.is_unknown ||
           a->provenance.parameters & b->provenance.parameters ||
           (a->provenance.variable && a->provenance.variable == b->provenance.variable);
}

// Where a kernel both sets and clears bits of an argument, it is taken to give each a value.
static void find_bitmaps(Analyzer *analyzer)
{
    Step *steps = analyzer->result.steps, *end = steps + analyzer->count;
    for (Step *set = steps; set < end; set++) {
        if (set->kind != STEP_ACCESS || !opcode_has(set->instruction->opcode, "or"))
            continue;
        for (Step *clear = steps; clear < end; clear++)
            if (clear->kind == STEP_ACCESS && opcode_has(clear->instruction->opcode, "and") &&
                analysis_root(set) >= 0 && analysis_root(set) == analysis_root(clear))
                set->updates = clear->updates = !exempt(EXEMPT_BITMAP, true);
    }
}

static void find_mixed_widths(Analyzer *analyzer)
{
    Step **accesses = NULL;
    for (uint32_t i = 0; i < analyzer->count; i++)
        if (analyzer->result.steps[i].kind == STEP_ACCESS)
            arrput(accesses, &analyzer->result.steps[i]);
    FOR_EACH (each, accesses) {
        Step *wide = *each;
        for (ptrdiff_t i = 0; wide->size > 4 && !wide->meets_narrower && i < arrlen(accesses); i++)
            wide->meets_narrower = accesses[i]->size < wide->size &&
                                   (wide->writes || accesses[i]->writes) &&
                                   may_share_an_array(wide, accesses[i]);
    }
    arrfree(accesses);
}

// --- The whole

static void list_shared(Analysis *result, const FlatKernel *kernel)
{
    const PtxVariable *dynamic = NULL;
    FOR_EACH (variable, kernel->variables) {
        if (is_dynamic_shared(*variable))
            dynamic = *variable;
        else if ((*variable)->space == PTX_SPACE_SHARED)
            arrput(result->shared, *variable);
    }
    if (dynamic)
        arrput(result->shared, dynamic);
}

static void sum_up(Analysis *result, const Step *step)
{
    result->has_releases |= step->releases;
    result->has_strong_accesses |= step->kind == STEP_ACCESS && step->strength != STRENGTH_PLAIN &&
                                   step->space != PTX_SPACE_SHARED;
    result->polls |= step->acquires && step->space != PTX_SPACE_SHARED && step->size;
    if (step->kind != STEP_ACCESS || !step->writes ||
        (step->space != PTX_SPACE_GLOBAL && step->space != PTX_SPACE_GENERIC))
        return;
    result->written.parameters |= step->provenance.parameters;
    result->written.is_unknown |=
        step->provenance.is_unknown || !(step->provenance.parameters || step->provenance.variable);
    result->writes_variables |= step->provenance.variable != NULL;
}

Analysis analyze(const FlatKernel *kernel, bool trusts_blocks)
{
    const PtxFunction *function = &kernel->function;
    Analyzer analyzer = {function,
                         (uint32_t)arrlen(function->instructions),
                         flow_provenances(function),
                         flow_marks(function),
                         {.trusts_blocks = trusts_blocks}};
    Analysis *result = &analyzer.result;
    exempt(EXEMPT_TILED_KERNEL, trusts_blocks);
    result->steps = NEW_ARRAY(Step, analyzer.count);
    list_shared(result, kernel);
    for (uint32_t i = 0; i < analyzer.count; i++) {
        result->steps[i].instruction = &function->instructions[i];
        analyze_step(&analyzer, &result->steps[i]);
        sum_up(result, &result->steps[i]);
    }
    FOR_EACH (external, kernel->externals)
        result->allocates |= strstr((*external)->name, "malloc") != NULL;
    find_guesses(&analyzer);
    find_bitmaps(&analyzer);
    analyze_flags(&analyzer);
    find_mixed_widths(&analyzer);
    analyze_poison(&analyzer);
    analyze_intervals(&analyzer);
    analyze_batches(&analyzer);
    analyze_dropped_loads(&analyzer);
    free(analyzer.provenances);
    free(analyzer.marks);
    return *result;
}
