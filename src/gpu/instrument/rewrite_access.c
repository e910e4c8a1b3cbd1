// Emits the check of one access, for each state space. The access runs only if its check allows it,
// and a skipped load gives zero.
#include "gpu/instrument/rewriter.h"

#include <inttypes.h>

uint32_t rewrite_description(const Rewriter *rewriter, const Step *step, bool has_root)
{
    return step->access.size |
           (step->is_judged && (!step->judged_at || rewriter->is_late) ? ACCESS_JUDGED : 0) |
           (step->reads ? ACCESS_READS : 0) |
           (step->updates && (step->reads || step->access.strength == STRENGTH_VOLATILE)
                ? ACCESS_UPDATES
                : 0) |
           (step->avoids_flags ? ACCESS_AVOIDS_FLAGS : 0) | (has_root ? ACCESS_HAS_ROOT : 0) |
           (step->meets_narrower ? ACCESS_BY_WORDS : 0) | (step->writes ? CELL_WRITES : 0) |
           atomicity_of(step->access.strength, step->access.scope) << CELL_ATOMICITY_SHIFT |
           rewriter->site_of[position_of(rewriter, step)] << ACCESS_SITE_SHIFT;
}

static uint32_t width_of(const Rewriter *rewriter, const PtxOperand *operand)
{
    return operand->kind == PTX_REGISTER ? rewriter->kernel->ir->registers[operand->index].bytes
                                         : 8;
}

void rewrite_widened(Rewriter *rewriter, const char *to, const PtxOperand *operand)
{
    uint32_t bytes = width_of(rewriter, operand);
    if (bytes == 8)
        EMIT_ENDING_IN(rewriter, operand, "mov.u64 %s, ", to);
    else
        EMIT_ENDING_IN(rewriter, operand, "cvt.u64.u%u %s, ", 8 * bytes, to);
}

void rewrite_place(Rewriter *rewriter, const PtxOperand *place)
{
    print_preparation(&rewriter->printer, place);
    rewrite_widened(rewriter, "%address", place->items);
    EMIT(rewriter, "add.s64 %%address, %%address, %" PRId64 ";\n", place->integer);
}

void rewrite_address(Rewriter *rewriter, const Instruction *instruction)
{
    rewrite_place(rewriter, ir_address(instruction));
}

// A 32-bit hash of the stored value, by which two writes of the same value are recognized.
static void emit_value(Rewriter *rewriter, const Step *step)
{
    const PtxOperand *value = &step->instruction->operands[1];
    uint32_t count = step->reads ? 0 : value->kind == PTX_VECTOR ? value->count : 1;
    uint32_t bits = 8 * MIN(step->access.element.bytes, 8);
    EMIT(rewriter, "mov.b32 %%value, 0;\n");
    for (uint32_t i = 0; i < count; i++) {
        PtxOperand element = value->kind == PTX_VECTOR ? value->items[i] : *value;
        if (element.kind == PTX_FLOAT32 || element.kind == PTX_FLOAT64)
            element.kind = PTX_INTEGER;
        if (element.kind > PTX_INTEGER || width_of(rewriter, &element) > 8)
            continue;
        rewrite_widened(rewriter, "%wide", &element);
        EMIT(rewriter, "and.b64 %%wide, %%wide, %#" PRIx64 ";\n", UINT64_MAX >> (64 - bits));
        EMIT(rewriter, "mov.b64 {%%low, %%high}, %%wide;\nmad.lo.u32 %%low, %%high, 40503, %%low;\n"
                       "mad.lo.u32 %%value, %%value, 31, %%low;\n");
    }
}

// The position among the roots of what the access derives from, or -1.
static int root_of(const Rewritten *kernel, const Step *step)
{
    FOR_EACH (variable, kernel->roots)
        if (*variable == analysis_variable(step))
            return (int)(kernel->argument_roots + (variable - kernel->roots));
    return analysis_root(step);
}

void rewrite_add_root(Rewritten *kernel, const Step *step)
{
    if (analysis_variable(step) && root_of(kernel, step) < 0)
        arrput(kernel->roots, analysis_variable(step));
}

static void load_of_root(Rewriter *rewriter, const char *to, int root, size_t member)
{
    if (root < 0)
        EMIT(rewriter, "mov.b64 %s, 0;\n", to);
    else
        LOAD_ARGUMENT(rewriter, to, sizeof(GpuContext) + root * sizeof(GpuRegion) + member);
}

void rewrite_root_start(Rewriter *rewriter, const Step *step)
{
    load_of_root(rewriter, "%start", root_of(rewriter->kernel, step), offsetof(GpuRegion, start));
}

void rewrite_poison(Rewriter *rewriter, const Step *step)
{
    EMIT(rewriter, "mov.b32 %%low, 0;\n");
    for (uint32_t i = 0; i < step->sources.count; i++)
        EMIT(rewriter, "max.u32 %%low, %%low, %%poisoned%u;\n",
             rewriter->site_of[step->sources.loads[i]]);
}

// What a thread stores after it has taken in an uninitialized tile counts as computed from that.
static bool takes_threads_poison(const Rewriter *rewriter, const Step *step)
{
    return rewriter->kernel->analysis.is_clocked && rewriter->kernel->ir->traits.has_async_units &&
           !step->reads && step->access.strength == STRENGTH_PLAIN &&
           step->instruction->operands[1].kind != PTX_INTEGER;
}

#define GLOBAL_ACCESS THREAD " 64 %%start 64 %%limit 32 %d 64 %%address 32 %u 32 %%value 32 %%low"
#define MAPS "64 %%states 64 %%touched 64 %%map_bytes"

static void emit_global_check(Rewriter *rewriter, const Step *step)
{
    int root = root_of(rewriter->kernel, step);
    if (!step->sources.count && takes_threads_poison(rewriter, step))
        EMIT(rewriter, "ld.local.u32 %%low, [%%actor+%zu];\n", offsetof(Actor, poison));
    else
        rewrite_poison(rewriter, step);
    uint32_t access = rewrite_description(rewriter, step, root >= 0);
    load_of_root(rewriter, "%start", root, offsetof(GpuRegion, start));
    load_of_root(rewriter, "%limit", root, offsetof(GpuRegion, fast_size));
    bool has_maps = root >= 0 && !rewriter->kernel->inlines_only_bounds,
         is_lean = rewriter->body != BODY_FULL;
    if (!has_maps && is_lean) {
        CALL_SHORT(rewriter, "%verdict", "global_bare",
                   THREAD " 64 %%start 64 %%limit 64 %%address 32 %u", access);
        return;
    }
    if (!has_maps) {
        CALL_SHORT(rewriter, "%verdict", "global_bounds", GLOBAL_ACCESS, MAX(root, 0), access);
        return;
    }
    load_of_root(rewriter, "%states", root, offsetof(GpuRegion, states));
    load_of_root(rewriter, "%touched", root, offsetof(GpuRegion, touched));
    load_of_root(rewriter, "%map_bytes", root, offsetof(GpuRegion, map_bytes));
    if (is_lean) {
        CALL_SHORT(rewriter, "%verdict", "global_lean",
                   THREAD " 64 %%start 64 %%limit 64 %%address 32 %u 32 %%low " MAPS, access);
        return;
    }
    load_of_root(rewriter, "%cells", root, offsetof(GpuRegion, cells));
    CALL(rewriter, "%verdict", "global", GLOBAL_ACCESS " 64 %%interval 64 %%cells " MAPS, root,
         access);
}

void rewrite_array_choice(Rewriter *rewriter, int index, bool is_sure)
{
    const PtxVariable **arrays = rewriter->kernel->ir->shared;
    uint32_t first_cell = 0;
    for (int i = 0; i < index; i++)
        first_cell += (uint32_t)(arrays[i]->size + 3) / 4;
    EMIT(rewriter, "mov.u32 %%high, %s;\nsub.u32 %%high, %%low, %%high;\n",
         print_name(&rewriter->printer, arrays[index]));
    if (!is_sure) // the array that begins last, at or below it
        EMIT(rewriter, "setp.lt.u32 %%ok, %%high, %%offset;\n");
    const char *guard = is_sure ? "" : "@%ok ";
    EMIT(rewriter, "%smov.u32 %%offset, %%high;\n%smov.u32 %%array, %d;\n%smov.u32 %%first, %u;\n",
         guard, guard, index, guard, first_cell);
    if (ir_is_dynamic_shared(arrays[index]))
        EMIT(rewriter, "%smov.u32 %%size, %%dynamic_smem_size;\n", guard);
    else
        EMIT(rewriter, "%smov.u32 %%size, %" PRIu64 ";\n", guard, arrays[index]->size);
}

static const char *shared_space(const Rewriter *rewriter)
{
    return rewriter->kernel->ir->traits.reaches_peers ? "shared::cluster" : "shared";
}

void rewrite_shared_address(Rewriter *rewriter, const Step *step, const PtxOperand *place)
{
    if (step->access.space != PTX_SPACE_SHARED && place->items->kind != PTX_VARIABLE)
        EMIT(rewriter, "cvta.to.%s.u64 %%address, %%address;\n", shared_space(rewriter));
    EMIT(rewriter, "cvt.u32.u64 %%low, %%address;\n");
}

void rewrite_shared_place(Rewriter *rewriter, const Step *step, const PtxOperand *place)
{
    const Ir *ir = rewriter->kernel->ir;
    int array = ir_shared_array(ir, step->provenance);
    rewrite_shared_address(rewriter, step, place);
    if (rewriter->kernel->analysis.is_clocked)
        EMIT(rewriter, "mov.u32 %%rank, %%cluster_ctarank;\nmov.u32 %%array, 0;\n");
    if (ir->traits.reaches_peers &&
        (step->access.space != PTX_SPACE_SHARED ||
         opcode_has(probed_instruction(step->instruction)->opcode, MOD_remote)))
        EMIT(rewriter, "mov.u32 %%high, %%rank;\ngetctarank.shared::cluster.u32 %%rank, %%low;\n"
                       "mapa.shared::cluster.u32 %%low, %%low, %%high;\n");
    for (int i = MAX(array, 0); i < (array < 0 ? arrlen(ir->shared) : array + 1); i++)
        rewrite_array_choice(rewriter, i, i == MAX(array, 0));
}

#define SHARED_ACCESS THREAD " 64 %%interval 64 %%shared_cells 32 %%low " ARRAY " 32 %u 32 %%value"

static void emit_shared_check(Rewriter *rewriter, const Step *step)
{
    const Rewritten *kernel = rewriter->kernel;
    uint32_t access =
        rewrite_description(rewriter, step, ir_shared_array(kernel->ir, step->provenance) >= 0);
    rewrite_shared_place(rewriter, step, ir_address(step->instruction));
    if (kernel->analysis.is_clocked)
        CALL(rewriter, "%verdict", "clocked_shared", SHARED_ACCESS " 64 %%actor 32 %%rank 32 %d",
             access,
             (is_cp_async_probe(step->instruction) ? USE_IS_CP_ASYNC : 0) |
                 (step->is_summed ? USE_IS_SUMMED : 0) | (step->repeats ? USE_REPEATS : 0));
    else if (!step->is_judged || rewriter->body >= BODY_LEAN)
        CALL_SHORT(rewriter, "%verdict", "shared_bounds",
                   THREAD " 32 %%low 32 %%array 32 %%offset 32 %%size 32 %u", access);
    else if (step->repeats && !kernel->has_cells_in_shared)
        CALL_SHORT(rewriter, "%verdict", "shared_in_sample", SHARED_ACCESS, access);
    else
        CALL(rewriter, "%verdict",
             kernel->has_cells_in_shared ? "shared_with_cells_in_shared"
                                         : "shared_with_cells_in_global",
             SHARED_ACCESS, access);
}

static void emit_local_check(Rewriter *rewriter, const Step *step)
{
    const PtxVariable *frame = step->provenance.variable;
    if (step->access.space != PTX_SPACE_LOCAL)
        EMIT(rewriter, "cvta.to.local.u64 %%address, %%address;\n");
    if (as_stack_variable(frame)->callee)
        EMIT(rewriter, "add.s64 %%wide, %%level, %" PRIu64 ";\n", frame->offset);
    else
        EMIT(rewriter, "mov.u64 %%wide, %s;\n", print_name(&rewriter->printer, frame));
    EMIT(rewriter, "sub.u64 %%address, %%address, %%wide;\n");
    CALL_SHORT(rewriter, "%verdict", "local", THREAD " 64 %%address 64 %" PRIu64 " 32 %u",
               frame->size, rewrite_description(rewriter, step, true));
}

static void emit_generic_check(Rewriter *rewriter, const Step *step, uint32_t position)
{
    EMIT(rewriter, "isspacep.%s %%ok, %%address;\n@!%%ok bra not_shared_%u;\n",
         shared_space(rewriter), position);
    if (rewriter->kernel->ir->shared)
        emit_shared_check(rewriter, step);
    EMIT(rewriter, "bra checked_%u;\nnot_shared_%u:\n", position, position);
    EMIT(rewriter, "isspacep.local %%ok, %%address;\n@%%ok bra checked_%u;\n", position);
    emit_global_check(rewriter, step);
    EMIT(rewriter, "checked_%u:\n", position);
}

static bool holds_register(const PtxOperand *operands, uint32_t count, uint32_t index)
{
    for (const PtxOperand *operand = operands; operand < operands + count; operand++)
        if (operand->kind == PTX_REGISTER ? operand->index == index
                                          : holds_register(operand->items, operand->count, index))
            return true;
    return false;
}

// Unguarded where possible, since a guard makes ptxas keep the register's old value live.
static void emit_zeros(Rewriter *rewriter, const Instruction *load, const PtxOperand *result)
{
    for (uint32_t i = 0; result->kind == PTX_VECTOR && i < result->count; i++)
        emit_zeros(rewriter, load, &result->items[i]);
    uint32_t bytes = width_of(rewriter, result);
    if (result->kind == PTX_REGISTER && bytes > 1 && bytes <= 8)
        EMIT(rewriter, "%smov.b%u %%r%u, 0;\n",
             holds_register(load->operands + 1, load->operand_count - 1, result->index) ? "@!%ok "
                                                                                        : "",
             8 * bytes, result->index);
}

static void emit_check(Rewriter *rewriter, const Step *step, const Step *at)
{
    emit_value(rewriter, step);
    EMIT(rewriter, "mov.b32 %%verdict, %d;\n", CHECKED_GOES_AHEAD);
    if (step->space == PTX_SPACE_GLOBAL)
        emit_global_check(rewriter, step);
    else if (step->space == PTX_SPACE_LOCAL)
        emit_local_check(rewriter, step);
    else if (step->space == PTX_SPACE_GENERIC)
        emit_generic_check(rewriter, step, position_of(rewriter, at));
    else if (rewriter->kernel->ir->shared)
        emit_shared_check(rewriter, step);
}

// Only the threads that go on to use the value come to the check.
void rewrite_late_check(Rewriter *rewriter, const Step *branch)
{
    const Step *load = branch->judges;
    const PtxOperand *guard = branch->instruction->guard;
    uint32_t position = position_of(rewriter, branch);
    EMIT(rewriter, "@%s%%r%u bra dropped_%u;\n",
         guard->negated != load->is_used_if_taken ? "!" : "", guard->index, position);
    EMIT(rewriter, "@!%%was_loaded bra dropped_%u;\nmov.b64 %%address, %%loaded_from;\n", position);
    rewriter->is_late = true;
    emit_check(rewriter, load, branch);
    rewriter->is_late = false;
    EMIT(rewriter, "dropped_%u:\n", position);
}

// In the proven body, an access through an argument has nothing left to do but mark what it stores.
static void emit_proven(Rewriter *rewriter, const Step *step)
{
    if (step->writes) {
        rewrite_address(rewriter, step->instruction);
        load_of_root(rewriter, "%start", analysis_root(step), offsetof(GpuRegion, start));
        load_of_root(rewriter, "%states", analysis_root(step), offsetof(GpuRegion, states));
        CALL_SHORT(rewriter, "%verdict", "global_proven",
                   "64 %%start 64 %%address 32 %u 64 %%states", step->access.size);
    }
    if (!is_probe(step->instruction))
        print_instruction(&rewriter->printer, step->instruction);
}

bool rewrite_is_proven(const Rewriter *rewriter, const Step *step)
{
    return rewriter->body == BODY_PROVEN && step->kind == STEP_ACCESS &&
           step->space == PTX_SPACE_GLOBAL && analysis_root(step) >= 0;
}

void rewrite_access(Rewriter *rewriter, const Step *step)
{
    if (rewrite_is_proven(rewriter, step)) {
        emit_proven(rewriter, step);
        return;
    }
    rewrite_address(rewriter, step->instruction);
    if (step->judged_at)
        EMIT(rewriter, "mov.b64 %%loaded_from, %%address;\n");
    emit_check(rewriter, step, step);
    if (step->judged_at)
        EMIT(rewriter, "setp.ne.u32 %%was_loaded, %%verdict, 0;\n");

    uint32_t site = rewriter->site_of[position_of(rewriter, step)];
    if (step->may_poison)
        EMIT(rewriter, "setp.gt.u32 %%ok, %%verdict, %d;\nselp.b32 %%poisoned%u, %u, 0, %%ok;\n",
             CHECKED_GOES_AHEAD, site, site + 1);
    EMIT(rewriter, "setp.ne.u32 %%ok, %%verdict, 0;\n");
    const Instruction *instruction = step->instruction;
    if (is_probe(instruction)) {
        uint32_t allowed = instruction->operands[2].index;
        EMIT(rewriter, "and.pred %%r%u, %%r%u, %%ok;\n", allowed, allowed);
        return;
    }
    if (ir_result(instruction))
        emit_zeros(rewriter, instruction, instruction->operands);
    EMIT(rewriter, "@%%ok ");
    print_instruction(&rewriter->printer, instruction);
}
