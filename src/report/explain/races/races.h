// What the diagnoses of a data race share. Each writes the cause and the repair and returns true,
// or leaves the draft alone; races.c has their order.
#pragma once

#include "report/explain/repair.h"

typedef struct {
    const Spot *first, *second; // in the order of the source
    const Spot *write, *other;  // the same two, by what they do
    Apart apart;
    const char *rivals; // "threads of a warp"
    const Trials *trials;
} Race;

// For a race between blocks in a kernel that has a barrier: why that does not help. Else NULL.
const char *barrier_remark(const Draft *draft, const Race *race);

static inline const char *and_then(const char *sentence)
{
    return sentence ? phrase(" %s", sentence) : "";
}

// async.c
bool diagnose_proxy_fence(Draft *draft, const Race *race);
bool diagnose_agent(Draft *draft, const Race *race);
bool diagnose_cluster(Draft *draft, const Race *race);

// hand_overs.c
bool diagnose_misplaced_line(Draft *draft, const Race *race);
bool diagnose_copy_in_flight(Draft *draft, const Race *race);
bool diagnose_narrow_atomic(Draft *draft, const Race *race);
bool diagnose_plain_flag(Draft *draft, const Race *race);
bool diagnose_handoff(Draft *draft, const Race *race);
bool diagnose_lucky_order(Draft *draft, const Race *race);

// updates.c
bool diagnose_lost_update(Draft *draft, const Race *race);
bool diagnose_same_ticket(Draft *draft, const Race *race);
