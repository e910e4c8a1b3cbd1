// The special registers that hold a thread's place in its launch.
#pragma once

// clang-format off
#define SPECIAL_REGISTERS(X) \
    /* Those that tell the threads of a block apart. */ \
    X(TID_X, "%tid.x") X(TID_Y, "%tid.y") X(TID_Z, "%tid.z") \
    X(LANE, "%laneid") X(WARP, "%warpid") X(LANES_EQ, "%lanemask_eq") \
    X(LANES_LT, "%lanemask_lt") X(LANES_LE, "%lanemask_le") \
    X(LANES_GT, "%lanemask_gt") X(LANES_GE, "%lanemask_ge") \
    /* Those that tell blocks apart. */ \
    X(BLOCK_X, "%ctaid.x") X(BLOCK_Y, "%ctaid.y") X(BLOCK_Z, "%ctaid.z") \
    X(CLUSTER_X, "%clusterid.x") X(CLUSTER_Y, "%clusterid.y") X(CLUSTER_Z, "%clusterid.z") \
    X(MEMBER_X, "%cluster_ctaid.x") X(MEMBER_Y, "%cluster_ctaid.y") X(MEMBER_Z, "%cluster_ctaid.z") \
    X(RANK, "%cluster_ctarank") X(PROCESSOR, "%smid") \
    /* Those that are the same for a whole launch. */ \
    X(THREADS_X, "%ntid.x") X(THREADS_Y, "%ntid.y") X(THREADS_Z, "%ntid.z") \
    X(BLOCKS_X, "%nctaid.x") X(BLOCKS_Y, "%nctaid.y") X(BLOCKS_Z, "%nctaid.z") \
    X(CLUSTERS_X, "%nclusterid.x") X(CLUSTERS_Y, "%nclusterid.y") X(CLUSTERS_Z, "%nclusterid.z") \
    X(MEMBERS_X, "%cluster_nctaid.x") X(MEMBERS_Y, "%cluster_nctaid.y") \
    X(MEMBERS_Z, "%cluster_nctaid.z") X(RANKS, "%cluster_nctarank") \
    X(HAS_CLUSTERS, "%is_explicit_cluster") \
    X(WARPS, "%nwarpid") X(PROCESSORS, "%nsmid") X(GRID, "%gridid") \
    X(WORKSPACE_HIGH, "%envreg1") X(WORKSPACE_LOW, "%envreg2") \
    X(DYNAMIC_SHARED, "%dynamic_smem_size") X(TOTAL_SHARED, "%total_smem_size")
// clang-format on

#define X(name, text) SPECIAL_##name,
typedef enum { SPECIAL_REGISTERS(X) SPECIAL_COUNT } Special;
#undef X

// SPECIAL_COUNT if the name is none of them.
Special special_named(const char *name);
