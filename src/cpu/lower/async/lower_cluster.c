// A cluster's barrier and addresses, and the wait for the launch ahead.
#include "cpu/lower/lower.h"

#include "cpu/exec/cluster.h"

void lower_cluster_barrier(Lowering *lowering)
{
    int waits = TAKE_ONE_OF(lowering, MOD_arrive, MOD_wait);
    bool releases = !waits && lowering->opcode.order != SEMANTICS_RELAXED;
    if (waits < 0)
        lower_unsupported(lowering);
    take(lowering, MOD_aligned);
    take_order_and_scope(lowering);
    emit(lowering, OP_EFFECT, waits ? run_cluster_wait : run_cluster_arrive)->access.releases =
        releases;
}

// A generic address has the shared one as its low word.
void lower_map_to_rank(Lowering *lowering)
{
    take_space(lowering);
    PtxType type = take_type(lowering);
    Value address = read_at(lowering, 1, type);
    Value rank =
        COMPUTE(lowering, "min.u32", read_at(lowering, 2, TYPE_B32), constant(lowering, RANKS - 1));
    Value within = COMPUTE(lowering, "and.b32", word_value(address.word[0]),
                           constant(lowering, (1 << RANK_SHIFT) - 1));
    address.word[0] =
        COMPUTE(lowering, "mad.lo.u32", rank, constant(lowering, 1 << RANK_SHIFT), within).word[0];
    write_at(lowering, 0, address, type);
}

void lower_rank_of_address(Lowering *lowering)
{
    take_space(lowering);
    Value address = read_at(lowering, 1, take_type(lowering));
    write_at(
        lowering, 0,
        lowering->ir->traits.reaches_peers
            ? field_of(lowering, word_value(address.word[0]), RANK_SHIFT)
            : word_value(decoder_input(lowering->decoder, (Input){INPUT_SPECIAL, SPECIAL_RANK})),
        TYPE_B32);
}

void lower_dependency_control(Lowering *lowering)
{
    if (TAKE_ONE_OF(lowering, MOD_wait, MOD_launch_dependents) == 0)
        emit(lowering, OP_EFFECT, run_wait_for_predecessor);
}
