// The lifetime of shared memory in a cluster, and the operands of bulk and tensor copies.
#include "report/explain/repair.h"

static const char *peer_of(const Draft *draft)
{
    return phrase("block %s",
                  phrase_coordinates(draft->facts->peer.block, draft->record->launch.grid));
}

void explain_peer_not_started(Draft *draft)
{
    draft_message(draft, "%s of %s is %s before that block is known to have started",
                  draft->array.name, peer_of(draft), draft_done(draft->subject));
    draft_access(draft, draft->subject);
    draft_why(draft,
              "a block's shared memory exists only while the block runs, and the blocks of a "
              "cluster need not start at the same moment.");
    draft_fix(
        draft,
        "call cluster.sync() in every thread before the first access to another block's memory.");
    draft_trials(draft, NULL);
}

void explain_peer_may_have_exited(Draft *draft)
{
    draft_message(draft, "%s of %s is %s when that block may have exited", draft->array.name,
                  peer_of(draft), draft_done(draft->subject));
    draft_access(draft, draft->subject);
    draft_why(draft,
              "a block's shared memory is given up when its last thread ends, and nothing makes "
              "%s wait for this access.",
              peer_of(draft));
    draft_fix(draft, "call cluster.sync() in every thread at the end of the kernel, after the last "
                     "access to another block's memory.");
    draft_trials(draft, NULL);
}

void explain_exit_in_flight(Draft *draft)
{
    bool reads = draft->subject->role == ROLE_READ;
    draft_message(draft, "%s exits while an asynchronous copy may still %s its %s", peer_of(draft),
                  reads ? "read" : "write", draft->array.name);
    draft_access(draft, draft->subject);
    draft_why(draft,
              "a block's shared memory is given up when its last thread ends, and may go to the "
              "next block at once. No thread of this one waits for the copy.");
    if (draft->subject->place->agent == AGENT_GROUP_READ)
        draft_fix(draft, "before the thread that starts the copy ends, have it call "
                         "cp.async.bulk.commit_group and cp.async.bulk.wait_group.read 0.");
    else if (reads)
        draft_fix(draft,
                  "call cluster.sync() at the end of the kernel, after the receiving block has "
                  "waited for the copy's mbarrier.");
    else
        draft_fix(draft,
                  "wait for the copy's mbarrier before the kernel ends, or do not start copies "
                  "that nothing will use.");
    draft_trials(draft, NULL);
}

void explain_no_such_peer(Draft *draft)
{
    Dim3 cluster = draft->record->launch.cluster;
    uint32_t blocks = MAX(cluster.x * cluster.y * cluster.z, 1);
    draft_message(draft, "the shared memory of rank %u is %s, and the cluster has %s",
                  draft->facts->peer.rank, draft_done(draft->subject),
                  phrase_count(blocks, "block"));
    draft_access(draft, draft->subject);
    draft_why(draft,
              "a block can reach only the blocks of its own cluster, whose ranks count from 0.");
    draft_fix(draft,
              cluster.x
                  ? "keep the rank below cluster.num_blocks(). It counts within the cluster, as "
                    "cluster.block_rank() does, and not within the grid."
                  : "give the launch a cluster size, with __cluster_dims__ or "
                    "cudaLaunchAttributeClusterDimension.");
}

void explain_bulk_misaligned(Draft *draft)
{
    const char *operand = draft_text(draft, draft->record->detail);
    uint64_t given = draft->facts->refused.given, limit = draft->facts->refused.limit;
    bool is_address = draft->record->memory.kind != MEMORY_NONE;
    draft_message(
        draft, "the %s of a bulk copy is %s", operand,
        is_address ? phrase("%s past a multiple of %" PRIu64, phrase_bytes(given % limit), limit)
                   : phrase("%s, which is not a multiple of %" PRIu64, phrase_bytes(given), limit));
    draft_label(draft, draft->subject, "started by %s", draft_who(draft, draft->subject));
    draft_why(draft, "the unit that makes these copies moves whole, aligned pieces. A GPU faults, "
                     "or copies other bytes.");
    if (is_address)
        draft_fix(draft,
                  "declare %s with __align__(%" PRIu64
                  "), and keep each tile in it at a multiple of that.",
                  draft->array.name, limit);
    else
        draft_fix(draft,
                  "round it to a multiple of %s, and move any rest with ordinary loads and stores.",
                  phrase_bytes(limit));
}

void explain_bad_tensor_map(Draft *draft)
{
    draft_message(draft, "a tensor copy is given a map that %s",
                  draft_text(draft, draft->record->detail));
    draft_label(draft, draft->subject, "started by %s", draft_who(draft, draft->subject));
    draft_why(draft,
              "the copy takes its tensor's address, shape and box from the map, so a GPU faults "
              "or copies other bytes.");
    draft_fix(draft,
              "make the map for this copy's mode and number of dimensions, check that the call "
              "which encodes it succeeds, and pass all 128 bytes of it to the device.");
}

void explain_tensor_map_on_stack(Draft *draft)
{
    draft_message(draft, "a tensor copy is given a map that lies in %s memory",
                  draft->record->memory.kind == MEMORY_LOCAL ? "local" : "shared");
    draft_label(draft, draft->subject, "started by %s", draft_who(draft, draft->subject));
    draft_why(
        draft,
        "a map must lie in global or constant memory, or among the kernel's arguments. To take "
        "the address of an ordinary parameter, the compiler copies it to the stack.");
    draft_fix(draft,
              "declare the parameter `const __grid_constant__ CUtensorMap`, and pass it on by "
              "reference or by pointer.");
}
