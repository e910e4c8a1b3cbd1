// Each block has a time of its own, which begins at the latest that any block has seen.
#include "cpu/timer.h"

#include "cpu/block.h"

enum { FIRST_STEP = 32, LARGEST_STEP = 1 << 16, MOST_IDLE_LOOKS = 32 };
#define LONGEST_WAIT (1ULL << 40) // 18 minutes

bool timer_stands_still(const Block *block)
{
    return block->timer.idle_looks == MOST_IDLE_LOOKS;
}

// A wait that has just begun is a change, so each in a series of them gets its own skip.
static void count_look(Warp *warp, const Op *op)
{
    Block *block = warp->block;
    Timer *timer = &block->timer;
    if (op->mode != TIMER_IN_POLL || op != warp->last_look) {
        count_one(&block->worker->changes);
        timer->idle_looks = 0;
    } else if (timer->generation != run_generation(block->run)) {
        timer->generation = run_generation(block->run);
        timer->idle_looks = 0;
    } else if (!timer_stands_still(block)) {
        timer->idle_looks++;
    } else {
        block->run->waits_for_time = true;
    }
    warp->last_look = op;
}

const Op *run_clock(Warp *warp, const Op *op)
{
    static _Atomic uint64_t latest;
    Block *block = warp->block;
    Timer *timer = &block->timer;
    if (!timer->cycles)
        timer->start = latest - block->run->skipped_time;
    count_look(warp, op);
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

bool timer_skip_ahead(Worker *worker, uint64_t generation)
{
    CpuRun *run = worker->run;
    pthread_mutex_lock(&run->lock);
    if (run->waits_for_time && generation > run->skipped_at && generation == run_generation(run)) {
        run->skipped_time += LONGEST_WAIT;
        run->skipped_at = generation + 1;
        run->last_start++; // in itself it frees nobody else
        count_one(&worker->changes);
    }
    pthread_mutex_unlock(&run->lock);
    return generation != run_generation(run);
}
