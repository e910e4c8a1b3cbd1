// The asynchronous units, as the makers of accesses.
#pragma once

// What makes an access for a thread, and so what must be waited for before it is complete.
typedef enum {
    AGENT_THREAD,
    AGENT_GROUP_READ,   // a bulk copy in its thread's group: cp.async.bulk.wait_group.read
    AGENT_GROUP_WRITE,  // likewise: cp.async.bulk.wait_group
    AGENT_PRODUCT,      // wgmma.wait_group
    AGENT_BARRIER_COPY, // a copy or store that completes at an mbarrier
    AGENT_COUNT
} Agent;

typedef struct {
    const char *commit, *wait;
} GroupInstructions;

// In PTX, for an agent whose operations are waited for in groups.
static inline GroupInstructions group_instructions(Agent agent)
{
    if (agent == AGENT_PRODUCT)
        return (GroupInstructions){"wgmma.commit_group.sync.aligned",
                                   "wgmma.wait_group.sync.aligned"};
    return (GroupInstructions){"cp.async.bulk.commit_group", agent == AGENT_GROUP_READ
                                                                 ? "cp.async.bulk.wait_group.read"
                                                                 : "cp.async.bulk.wait_group"};
}
