// Threads that wait for ever: divergent barriers, wrong warp masks, deadlocks, and the position of
// a launch that was stopped.
#include "report/edit/plain_wait.h"
#include "report/explain/repair.h"

static void label_threads(Draft *draft, const char *plural, const char *singular)
{
    FOR_EACH (spot, draft->incident->spots) {
        if (spot->role != ROLE_WAIT)
            continue;
        const Place *place = spot->place;
        if (place->threads > 1)
            draft_label(draft, spot, "%u threads %s here, among them %s", place->threads, plural,
                        draft_who(draft, spot));
        else
            draft_label(draft, spot, "%s %s here", draft_who(draft, spot), singular);
    }
}

void draft_waits(Draft *draft)
{
    label_threads(draft, "wait", "waits");
}

// The warp-level function that the line calls, since PTX knows only the instruction.
static const char *warp_call(const Draft *draft)
{
    Span line = source_line_tokens(draft->subject->at);
    for (const Token *token = line.begin; token < line.end; token++)
        if (token_is(token, "__syncwarp") ||
            (starts_with(token->text, "__") && ends_with(token->text, "_sync")))
            return token->text;
    return dialect_call(draft->dialect, draft->subject->library) ?: "a warp-wide call";
}

void explain_different_barriers(Draft *draft)
{
    draft_message(draft, "the threads of a block wait at different %s calls",
                  draft_term(draft, TERM_BLOCK_BARRIER));
    draft_waits(draft);
    draft_why(draft,
              "every thread of a block must reach the same %s. When a branch or a loop sends them "
              "to different ones, a GPU may hang or let them through too early.",
              draft_term(draft, TERM_BLOCK_BARRIER));
    draft_fix(draft, "move the barrier out of the branch, and keep only the work inside it. In a "
                     "loop, make every thread go round the same number of times.");
    draft_trials(draft, NULL);
}

void explain_lane_not_in_mask(Draft *draft)
{
    uint32_t mask = draft->facts->wait.mask, present = draft->facts->wait.present;
    draft_message(draft, "a thread calls %s with a mask that leaves it out", warp_call(draft));
    label_threads(draft, "call", "calls");
    draft_note(draft, "the mask is 0x%08x, and the lanes that call are 0x%08x", mask, present);
    draft_why(draft,
              "the mask must name every lane that makes the call, or the result is undefined.");
    draft_fix(draft, "pass 0xffffffff if the whole warp calls. Otherwise, call it only from the "
                     "lanes in the mask.");
}

void explain_mask_lanes_absent(Draft *draft)
{
    uint32_t mask = draft->facts->wait.mask, present = draft->facts->wait.present;
    draft_message(draft, "%s waits for %s that its mask names but that never make the call",
                  warp_call(draft), phrase_count(__builtin_popcount(mask & ~present), "lane"));
    draft_waits(draft);
    draft_note(draft, "the mask is 0x%08x, and the lanes that call are 0x%08x", mask, present);
    draft_why(draft, "every lane in the mask that is still running must make the same call. "
                     "Otherwise a GPU may hang or give a wrong value.");
    draft_fix(draft,
              "move the call out of the branch, or take the mask from %s(0xffffffff, condition) "
              "before the branch.",
              draft_term(draft, TERM_BALLOT));
}

// Whether the thread waits at a cuda::barrier, judged by the headers on its call stack.
static bool waits_for_arrivals(const Draft *draft)
{
    const Place *place = draft->subject->place;
    for (const Frame *frame = place->frames; frame < place->frames + place->frame_count; frame++) {
        const char *file = draft_text(draft, frame->file);
        if (file && source_is_library(file) && strstr(strstr(file, "/cuda/") ?: "", "barrier"))
            return true;
    }
    return false;
}

void explain_endless_spin(Draft *draft)
{
    draft_message(draft, "%s waits for a change in memory that no thread can make",
                  draft_kernel(draft));
    draft_waits(draft);
    draft_why(draft, "every thread has ended or is waiting too, so the loop will read the same "
                     "value for ever.");
    if (waits_for_arrivals(draft))
        draft_fix(draft,
                  "set the barrier up for as many threads as arrive at it, and see that each of "
                  "them does on every path. One that leaves early must call arrive_and_drop().");
    else
        draft_fix(draft, "see that the thread which sets the flag or frees the lock gets there on "
                         "every path, and is not held at a barrier behind the one that waits.");
}

void explain_endless_loop(Draft *draft)
{
    draft_message(draft, "a loop in %s never ends", draft_kernel(draft));
    label_threads(draft, "loop", "loops");
    draft_why(draft, "nothing that decides whether the loop goes on changes from one round to the "
                     "next.");
    draft_fix(
        draft,
        "check the loop's condition and its step, which may be 0. If it waits for "
        "another thread, read the flag with an atomic%s, so that the compiler reads it each time.",
        draft_term(draft, TERM_OR_VOLATILE));
    edit_endless_wait(&draft->finding.edits, draft->incident);
}

void explain_blocks_do_not_fit(Draft *draft)
{
    uint64_t resident = draft->facts->wait.resident;
    draft_message(draft, "blocks wait for other blocks that cannot start until they end");
    draft_waits(draft);
    draft_label(draft, draft->incident->launch,
                "%s are launched, and the device holds %" PRIu64 " at once",
                phrase_count(incident_grid_blocks(draft->incident), "block"), resident);
    draft_why(draft, "a block keeps its place on the device until it ends. When all places are "
                     "taken by blocks that wait, the rest never start.");
    draft_fix(draft,
              "split the kernel into two launches at the wait. Or use %s, no more blocks than fit, "
              "and a grid-stride loop.",
              dialect_fill(draft->dialect, TERM_COOPERATIVE_LAUNCH, "", NULL));
}

void explain_barrier_never_fills(Draft *draft)
{
    uint32_t expected = draft->facts->wait.expected;
    if (expected)
        draft_message(draft, "a barrier waits for %s, and only %u can arrive",
                      phrase_count(expected, "thread"), draft->facts->wait.arrived);
    else
        draft_message(draft, "a barrier waits for threads that can never arrive");
    draft_waits(draft);
    draft_why(draft, "the other threads have ended or wait somewhere else, so it never opens.");
    draft_fix(draft, "make the barrier's count the number of threads that reach it, and have them "
                     "all use the same barrier number.");
}

void explain_still_running(Draft *draft)
{
    draft_message(draft,
                  "%s was still running when the program stopped, with %" PRIu64 " of %s done",
                  draft_kernel(draft), draft->facts->wait.finished,
                  phrase_count(incident_grid_blocks(draft->incident), "block"));
    label_threads(draft, "are", "is");
    draft_note(draft,
               "if it should have ended, look at the loop there. If it is only slow, try a "
               "smaller input%s.",
               draft_way_to_optimize(draft));
}
