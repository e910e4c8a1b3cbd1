// Each block has its own clock, which starts at the latest time that any block has read.
#include "cpu/exec/timer.h"

#include "cpu/exec/block.h"

enum { FIRST_STEP = 32, LARGEST_STEP = 1 << 16 };
// The clock is frozen between these two counts of idle reads. Any deadlock shows by the last.
enum { FIRST_STILL_READ = 32, LAST_STILL_READ = 1 << 14 };
#define LONGEST_WAIT (1ULL << 40) // 18 minutes

bool timer_is_in_wait(const Site *site)
{
    for (; site; site = site->caller)
        if (site->file && source_is_library(site->file) &&
            (strstr(site->file, "threading_support") || strstr(site->file, "/cuda/__barrier/")))
            return true;
    return false;
}

bool timer_stands_still(const Block *block)
{
    return block->timer.idle_clock_reads >= FIRST_STILL_READ &&
           block->timer.idle_clock_reads <= LAST_STILL_READ;
}

// Starting a new wait counts as a change, so each wait in a series gets its own skips.
static void count_clock_read(Warp *warp, const Op *op)
{
    Block *block = warp->block;
    Timer *timer = &block->timer;
    bool is_waiting = op->mode == CLOCK_IN_WAIT || (op->mode && block->run->is_time_held);
    if (!is_waiting || op != warp->last_clock_read) {
        count_one(&block->worker->changes);
        timer->idle_clock_reads = 0;
    } else if (timer->generation != run_generation(block->run)) {
        timer->generation = run_generation(block->run);
        timer->idle_clock_reads = 0;
    } else if (++timer->idle_clock_reads == FIRST_STILL_READ) {
        block->run->waits_for_time = true;
    }
    warp->last_clock_read = op;
}

const Op *run_clock(Warp *warp, const Op *op)
{
    static _Atomic uint64_t latest;
    Block *block = warp->block;
    Timer *timer = &block->timer;
    if (!timer->cycles)
        timer->start = latest - block->run->skipped_time;
    count_clock_read(warp, op);
    if (!timer_stands_still(block)) {
        timer->cycles += MIN(FIRST_STEP + timer->cycles / 16, LARGEST_STEP);
        block->repetition = (Repetition){0};
    }
    uint64_t now = timer->start + timer->cycles + block->run->skipped_time;
    if (now > latest)
        latest = now;

    Words low = words_of((Word)now), high = words_of((Word)(now >> 32));
    warp_set(warp, op->out[0], &low);
    warp_set(warp, op->out[1], &high);
    return op + 1;
}

// Each skip is twice the last, so that the shorter of two timeouts expires first.
bool timer_skip_ahead(Worker *worker, uint64_t generation)
{
    CpuRun *run = worker->run;
    if (run->is_time_held && run_may_be_freed(worker))
        return generation != run_generation(run);
    pthread_mutex_lock(&run->lock);
    uint64_t skip = generation == run->skipped_at ? 2 * run->last_skip : LARGEST_STEP;
    if (run->waits_for_time && skip < LONGEST_WAIT && generation == run_generation(run)) {
        run->skipped_time += skip;
        run->last_skip = skip;
        run->skipped_at = generation + 1;
        run->last_start++; // a skip alone unblocks no other launch
        count_one(&worker->changes);
    }
    pthread_mutex_unlock(&run->lock);
    return generation != run_generation(run);
}
