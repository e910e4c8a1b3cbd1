// What the analysis adds for Hopper's asynchronous units and clusters; see device/clocks.h.
#include "gpu/analysis/analysis.h"
#include "gpu/instrument/probe.h"
#include "ir/async.h"

bool needs_clocks(const Ir *ir)
{
    bool is_needed = ir->traits.has_async_units || ir->traits.reaches_peers;
    FOR_EACH (instruction, ir->code) {
        const Opcode *opcode = instruction->opcode;
        is_needed |= (opcode->has_scope && opcode->scope == SCOPE_CLUSTER) ||
                     OPCODE_IS(opcode, PTX_barrier_cluster, PTX_tensormap_replace);
    }
    return is_needed;
}

bool is_scheduled_by_compiler(const Analysis *analysis, const Ir *ir)
{
    bool is_so = analysis->is_tiled && analysis->is_clocked && !ir->traits.reaches_peers;
    FOR_EACH (instruction, ir->code)
        is_so &= !(ir_accesses_memory(instruction) && instruction->access.is_mbarrier) &&
                 !ir_is_bulk_copy(instruction) &&
                 !OPCODE_IS(instruction->opcode, PTX_barrier_cluster, PTX_tensormap_replace);
    return is_so;
}

bool is_beyond_clocks(const Ir *ir, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    if (ir_is_bulk_copy(instruction) || ir_is_warpgroup_product(instruction))
        return !ir->shared || opcode_has(opcode, MOD_unknown) || opcode_has(opcode, MOD_cp_mask);
    if (OPCODE_IS(opcode, PTX_st_async, PTX_red_async))
        return !ir->shared || !instruction->access.is_async;
    if (opcode->operation == PTX_tensormap_replace)
        return !ir_map_field(instruction).bytes;
    return OPCODE_IS(opcode, PTX_st_bulk, PTX_try_cancel);
}

static bool uses_clocks(const Step *step)
{
    const Opcode *opcode = step->instruction->opcode;
    if (opcode->operation == PTX_fence)
        return opcode->proxy != PROXY_GENERIC;
    return step->access.is_mbarrier || (step->access.is_async && !is_probe(step->instruction)) ||
           ir_is_warpgroup_product(step->instruction) ||
           (opcode->operation == PTX_shfl && opcode_has(opcode, MOD_sync)) ||
           OPCODE_IS(opcode, PTX_elect, PTX_barrier_cluster, PTX_tensormap_replace, PTX_wgmma_fence,
                     PTX_wgmma_commit_group, PTX_wgmma_wait_group, PTX_bulk_commit_group,
                     PTX_bulk_wait_group, PTX_cp_async_commit_group, PTX_cp_async_wait_group,
                     PTX_cp_async_wait_all);
}

static void describe_operand(const Ir *ir, Step *probe)
{
    const Instruction *owner = probed_instruction(probe->instruction);
    const PtxOperand *place = probed_address(probe->instruction);
    probe->agent = ir_is_warpgroup_product(owner)               ? AGENT_PRODUCT
                   : opcode_has(owner->opcode, MOD_complete_tx) ? AGENT_BARRIER_COPY
                   : probe->writes                              ? AGENT_GROUP_WRITE
                                                                : AGENT_GROUP_READ;
    probe->is_tensor = place->count > 1;
    if (!probe->is_tensor)
        return;
    probe->provenance = (Provenance){.roots = probe->access.roots};
    probe->map_offset = ir_map_argument(ir, place);
}

void analyze_clocked(Analysis *analysis, const Ir *ir, Step *step)
{
    const Instruction *instruction = step->instruction;
    if (is_probe(instruction) && step->access.is_async)
        describe_operand(ir, step);
    analysis->has_operations |=
        step->access.is_async || instruction->opcode->operation == PTX_cp_async;
    analysis->has_arrivals |=
        instruction->effect == EFFECT_BARRIER && opcode_has(instruction->opcode, MOD_arrive);
    analysis->builds_maps |= instruction->opcode->operation == PTX_tensormap_replace;
    analysis->has_barriers = analysis->has_releases = true;
    if (!uses_clocks(step))
        return;
    step->kind = STEP_CLOCKED;
    step->releases = false;
    if (step->access.is_mbarrier) {
        step->provenance =
            provenance_in(ir_provenance(ir, ir_address(instruction)), PTX_SPACE_SHARED);
        step->space = PTX_SPACE_SHARED;
        step->reads = true;
        step->writes = instruction->effect != EFFECT_LOAD;
        step->acquires = !step->writes;
    }
}

bool may_overlap_launches(const PtxModule *module)
{
    FOR_EACH (function, module->functions)
        FOR_EACH (instruction, (*function)->instructions)
            if (instruction->opcode->operation == PTX_griddepcontrol)
                return true;
    return false;
}
