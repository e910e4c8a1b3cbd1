// The clock algorithm: a shadow is packed if it has not been used since its last turn in the queue.
#include "cpu/memory/packing.h"

#include "cpu/memory/page.h"

enum {
    MOST_UNPACKED = 8 << 20, // bytes for each worker
    TURNS_PER_PAGE = 3,      // so that pages which stay in use cost no more than new ones pay for
};

typedef struct {
    Page *page;
    uint32_t accesses, bytes; // when it joined the queue
} Turn;

typedef struct PackingQueue {
    Turn *turns; // stb_ds array
    size_t head;
    uint64_t bytes, credit;
} PackingQueue;

static void push(PackingQueue *queue, Page *page)
{
    Turn turn = {page, page->use.accesses, (uint32_t)shadow_bytes(&page->window.shadow)};
    arrput(queue->turns, turn);
    queue->bytes += turn.bytes;
}

static Turn pop(PackingQueue *queue)
{
    Turn turn = queue->turns[queue->head++];
    queue->bytes -= turn.bytes;
    if (2 * queue->head > arrlenu(queue->turns)) {
        arrdeln(queue->turns, 0, queue->head);
        queue->head = 0;
    }
    return turn;
}

void packing_enqueue(Worker *worker, Page *page)
{
    PackingQueue *queue = worker->packing = worker->packing ?: NEW(PackingQueue);
    page->use.is_queued = true;
    push(queue, page);
    queue->credit += queue->bytes > MOST_UNPACKED ? TURNS_PER_PAGE : 0;
}

// A page that is used again and again must earn each packing with as much work as that takes.
static bool is_worth_packing(const Page *page)
{
    const Shadow *shadow = &page->window.shadow;
    return !shadow->access_sets &&
           (!page->use.was_packed || 2 * page->use.accesses >= shadow->size >> shadow->grain);
}

void packing_trim(Worker *worker)
{
    PackingQueue *queue = worker->packing;
    for (; queue->credit && queue->bytes > MOST_UNPACKED; queue->credit--) {
        Turn turn = pop(queue);
        Page *page = turn.page;
        spin_lock(&page->lock);
        if (page->use.accesses == turn.accesses && is_worth_packing(page)) {
            shadow_pack(&page->window.shadow);
            page->use = (ShadowUse){.was_packed = true};
        } else {
            push(queue, page);
        }
        spin_unlock(&page->lock);
    }
}

void packing_forget(Worker *worker)
{
    if (worker->packing)
        arrfree(worker->packing->turns);
    free(worker->packing);
    worker->packing = NULL;
}
