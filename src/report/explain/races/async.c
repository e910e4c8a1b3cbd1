// Races with bulk copies, warpgroup products and the other blocks of a cluster, and mbarriers whose
// phases go wrong.
#include "report/explain/races/races.h"

#include "report/edit/pipeline.h"

static const char *operation_of(const Spot *spot)
{
    return spot->place->agent == AGENT_PRODUCT ? "wgmma" : "asynchronous copy";
}

bool diagnose_proxy_fence(Draft *draft, UNUSED const Race *race)
{
    if (draft->facts->race.handoff != HANDOFF_NO_PROXY_FENCE)
        return false;
    const Spot *store = draft->subject, *later = draft->partner;
    draft_message(draft,
                  "%s is written by a thread and then %s by %s %s, with no proxy fence between",
                  draft->element, draft_done(later),
                  later->place->agent == AGENT_PRODUCT ? "a" : "an", operation_of(later));
    draft_why(draft,
              "bulk copies and wgmma reach memory through the async proxy. A barrier orders "
              "ordinary stores for other threads, but not for that proxy, so the %s may %s.",
              operation_of(later),
              later->role == ROLE_READ ? "read the old bytes" : "be overwritten by the store");
    draft_fix(draft,
              "call fence.proxy.async (cuda::ptx::fence_proxy_async(), or CuTe's "
              "tma_store_fence()) after the write %s, and before the barrier.",
              draft_where(draft, store));
    return true;
}

static void advise_on_bytes(Draft *draft, const MbarrierFacts *barrier)
{
    draft_fix(draft,
              "give expect_tx the bytes of all the copies that complete at this mbarrier in one "
              "phase%s. A tensor copy counts its whole box, also where that lies outside the "
              "tensor, and a multicast counts in each block that it reaches.",
              barrier->bytes_arrived ? phrase(", which here are %u", barrier->bytes_arrived) : "");
}

static void advise_on_parity(Draft *draft)
{
    draft_fix(draft,
              "wait for each phase in turn: the parity is 0 the first time that the mbarrier "
              "is used, and flips each time after that. With several stages, that is "
              "round / stages %% 2.");
}

static void blame_barrier_copy(Draft *draft, const Spot *copy)
{
    const MbarrierFacts *barrier = &draft->facts->race.mbarrier;
    if (barrier->is_known && barrier->bytes_expected < barrier->bytes_arrived) {
        draft_why(draft,
                  "the mbarrier is told to expect %s, and the copies bring %u. So its phase ends, "
                  "and the wait with it, before all of them have arrived.",
                  phrase_bytes(barrier->bytes_expected), barrier->bytes_arrived);
        advise_on_bytes(draft, barrier);
    } else if (barrier->is_known && barrier->has_missed_phase) {
        draft_why(draft,
                  "the copy %s completes in phase %u of its mbarrier, whose parity is %u. This "
                  "thread's last wait there was for parity %u, which had ended already.",
                  draft_where(draft, copy), barrier->phase, barrier->phase % 2,
                  (barrier->phases_seen + 1) % 2);
        advise_on_parity(draft);
    } else {
        draft_why(draft,
                  "the copy %s returns at once, and is complete only for a thread that has waited "
                  "for its mbarrier's phase%s. A barrier does not wait for it.",
                  draft_where(draft, copy),
                  barrier->is_known
                      ? phrase(" (phase %u, of parity %u)", barrier->phase, barrier->phase % 2)
                      : "");
        draft_fix(
            draft,
            draft->partner->place->agent == AGENT_BARRIER_COPY
                ? "before a buffer is filled again, wait until its readers have arrived at an "
                  "mbarrier that says it is empty, or at a barrier."
                : "wait for that phase before this line, with mbarrier.try_wait.parity "
                  "or the barrier's wait().");
    }
}

static void blame_operation_in_flight(Draft *draft, const Spot *operation)
{
    static const struct {
        const char *commit, *wait;
    } groups[AGENT_COUNT] = {
        [AGENT_GROUP_READ] = {"cp.async.bulk.commit_group", "cp.async.bulk.wait_group.read"},
        [AGENT_GROUP_WRITE] = {"cp.async.bulk.commit_group",
                               "cp.async.bulk.wait_group (without .read)"},
        [AGENT_PRODUCT] = {"wgmma.commit_group", "wgmma.wait_group"},
    };
    Agent agent = operation->place->agent;
    draft_message(draft, "%s is %s while %s %s may still %s it", draft->element,
                  draft_done(draft->partner), agent == AGENT_PRODUCT ? "a" : "an",
                  operation_of(operation), operation->role == ROLE_READ ? "read" : "write");
    const Trials *trials = draft->incident->trials;
    if (arrlen(trials->changes) == 1 && trials_change(trials, CHANGE_BARRIER)) {
        draft_why(draft,
                  "the %s %s is over only for the threads that have waited for it. Other threads "
                  "need a barrier after that wait.",
                  operation_of(operation), draft_where(draft, operation));
        return;
    }
    if (agent == AGENT_BARRIER_COPY) {
        blame_barrier_copy(draft, operation);
        return;
    }
    draft_why(draft,
              "the %s %s returns at once, and owns its operands until %s has waited for its group. "
              "A barrier does not wait for it.",
              operation_of(operation), draft_where(draft, operation),
              agent == AGENT_PRODUCT ? "its warpgroup" : "the thread that started it");
    draft_fix(draft,
              "follow it with %s and a %s that leaves no more groups pending than were committed "
              "after it. Only then pass the barrier, or free the buffer, for the access %s.",
              groups[agent].commit, groups[agent].wait, draft_where(draft, draft->partner));
}

bool diagnose_agent(Draft *draft, const Race *race)
{
    const Spot *earlier = draft->subject, *later = draft->partner;
    // With no flag between the blocks, no wait for the operation would order them.
    if (race->apart == APART_BLOCKS && draft->incident->kind == KIND_GLOBAL_RACE &&
        !incident_spot(draft->incident, ROLE_POLL))
        return false;
    if (earlier->place->agent) {
        blame_operation_in_flight(draft, earlier);
        return true;
    }
    if (!later->place->agent)
        return false;
    draft_message(draft, "%s %s %s %s while a thread may still %s it",
                  later->place->agent == AGENT_PRODUCT ? "a" : "an", operation_of(later),
                  draft_does(later), draft->element, earlier->role == ROLE_READ ? "read" : "write");
    draft_why(
        draft,
        "the %s can begin as soon as it is issued, and nothing makes that wait for the access %s.",
        operation_of(later), draft_where(draft, earlier));
    draft_fix(
        draft,
        "after the access %s, %spass %s or arrive at an mbarrier that the issuing thread waits "
        "for. Check too that each wait is for the right phase%s.",
        draft_where(draft, earlier),
        earlier->role == ROLE_READ ? "" : "call fence.proxy.async, and then ",
        race->apart == APART_BLOCKS ? "cluster.sync()" : draft_term(draft, TERM_BLOCK_BARRIER),
        race->apart == APART_BLOCKS
            ? ", and that each mbarrier expects the bytes that other blocks multicast to it as well"
            : "");
    return true;
}

bool diagnose_cluster(Draft *draft, const Race *race)
{
    const Place *a = race->first->place, *b = race->second->place;
    bool are_atomic = MIN(a->strength, b->strength) >= STRENGTH_ATOMIC;
    if (race->apart != APART_BLOCKS)
        return false;
    if (are_atomic && MIN(a->scope, b->scope) == SCOPE_CLUSTER) {
        draft_message(draft, "clusters update %s with an atomic that holds within one cluster only",
                      draft->element);
        draft_why(
            draft,
            "against another cluster, an atomic with cluster scope is a plain read and write.");
        draft_fix(draft, "use device scope: .gpu in place of .cluster.");
        return true;
    }
    const TriedChange *barrier = trials_change(race->trials, CHANGE_BARRIER);
    bool is_within_cluster = memory_kind_is_shared(draft->record->memory.kind) ||
                             (barrier && barrier->change.reach == REACH_CLUSTER);
    if (are_atomic || !is_within_cluster ||
        (race->trials->changes && !barrier && !trials_change(race->trials, CHANGE_SPLIT)))
        return false;
    draft_message(draft, "one block of a cluster %s %s while another %s it",
                  draft_does(race->other), draft->element, draft_does(race->write));
    draft_why(draft,
              "the blocks of a cluster run at their own pace. %s orders the threads of one block "
              "only, and so does an mbarrier's arrival or a fence unless it has cluster scope. A "
              "relaxed arrival "
              "orders no writes.",
              draft_term(draft, TERM_BLOCK_BARRIER));
    draft_fix(
        draft,
        "call cluster.sync() between the access %s and the one %s, where every thread reaches it.",
        draft_where(draft, race->first), draft_where(draft, race->second));
    return true;
}

void explain_result_in_flight(Draft *draft)
{
    const Spot *use = incident_spot(draft->incident, ROLE_USE);
    draft_message(draft, "the accumulators of a wgmma are used while it may still write them");
    draft_label(draft, use, "used by %s", draft_who(draft, use));
    draft_label(draft, draft->subject, "this product has not been waited for");
    draft_why(draft,
              "wgmma returns at once, and owns its accumulator registers until its warpgroup "
              "has waited for its group.");
    draft_fix(draft,
              "call wgmma.commit_group after the product, and wgmma.wait_group 0 before this "
              "use. In inline PTX, give that wait the accumulators as \"+f\" operands, so that the "
              "compiler keeps their uses after it.");
    draft_trials(draft, NULL);
}

void explain_product_unfenced(Draft *draft)
{
    draft_message(draft, "a warpgroup's first wgmma has no wgmma.fence before it");
    draft_label(draft, draft->subject, "started by %s", draft_who(draft, draft->subject));
    draft_why(draft, "wgmma reads its registers apart from the thread's own instructions. Without "
                     "the fence, it may read them before the thread's last writes.");
    draft_fix(draft, "call wgmma.fence (CuTe's warpgroup_arrive()) before this line.");
}

static bool diagnose_pipeline(Draft *draft)
{
    PipelineGap gap = pipeline_gap_at(draft->subject->at);
    if (!gap.missing)
        return false;
    draft_message(draft, "a pipeline's %s() waits for a %s() that never comes", gap.wait,
                  gap.missing);
    draft_why(draft,
              "each stage of a pipeline is acquired, committed, waited for and released, in that "
              "order. This file never calls %s().",
              gap.missing);
    draft_fix(draft, "after each %s(), call %s() once the stage's %s.", gap.opener, gap.missing,
              starts_with(gap.missing, "producer") ? "copies have been started"
                                                   : "data has been used");
    draft->finding.edits = gap.edits;
    return true;
}

void explain_phase_never_ends(Draft *draft)
{
    const MbarrierFacts *barrier = &draft->facts->wait.mbarrier;
    const Spot *repeated = incident_spot(draft->incident, ROLE_POLL);
    uint32_t arrived = barrier->count - barrier->pending;
    draft_waits(draft);
    if (diagnose_pipeline(draft))
        return;
    if (!barrier->pending) {
        draft_message(draft, "an mbarrier expects %s, and its copies bring %u",
                      phrase_bytes(barrier->bytes_expected), barrier->bytes_arrived);
        draft_label(draft, incident_spot(draft->incident, ROLE_SIGNAL),
                    "the bytes are expected here");
        draft_why(draft,
                  "a phase ends when all its arrivals are in, and exactly the bytes that were "
                  "expected have come. So phase %u never does.",
                  barrier->phase);
        advise_on_bytes(draft, barrier);
    } else if (repeated) {
        draft_message(
            draft, "threads wait twice for phase %u of an mbarrier, and the pipeline then stalls",
            barrier->phase);
        draft_label(draft, repeated, "this wait passes again for a phase that has ended");
        draft_why(
            draft,
            "the wait names parity %u once more, so it passes at once, before the next phase has "
            "ended. The threads use old data, and get out of step with the others.",
            barrier->phase % 2);
        advise_on_parity(draft);
    } else if (barrier->has_missed_phase) {
        draft_message(
            draft,
            "threads wait for an mbarrier's phase %u, though they are due to wait for phase %u",
            barrier->phase, barrier->phase - 1);
        draft_why(
            draft,
            "the wait names parity %u. Before phase %u ends, that passes at once, and the data "
            "may not be there. After it, it waits for phase %u, which nothing will end.",
            barrier->phase % 2, barrier->phase - 1, barrier->phase);
        advise_on_parity(draft);
    } else {
        draft_message(draft, "an mbarrier waits for %s, and %s can come",
                      phrase_count(barrier->count, "arrival"),
                      arrived ? phrase("only %u", arrived) : "none");
        draft_why(draft, "every thread has ended or is waiting too, so its phase %u never ends.",
                  barrier->phase);
        draft_fix(draft,
                  "set the barrier up for as many threads as arrive at it, and see that each of "
                  "them does on every path. One that leaves early must call arrive_and_drop().%s",
                  barrier->phase || barrier->pending < barrier->count
                      ? ""
                      : " A producer's first wait for an empty buffer must name parity 1, which "
                        "passes at once.");
    }
}
