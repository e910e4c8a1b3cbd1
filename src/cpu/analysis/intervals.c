// Finds the loads that run only between barriers where nothing stores to shared memory. They cannot
// race there, so a tiled loop's inner reads need no shadow.
#include "cpu/lower/code.h"
#include "cpu/memory/access.h"
#include "cpu/memory/async_copy.h"

static bool may_write_shared(const Op *op)
{
    if (op->run == run_wait_for_copies) // which counts as their write
        return true;
    Roots roots = op->access.roots;
    return (op->kind == OP_STORE || op->kind == OP_ATOMIC) &&
           (op->run == run_shared_access || !roots || roots & (ROOT_PRIVATE | ROOT_UNKNOWN));
}

static bool goes_on(const Op *op)
{
    return op->kind != OP_STOP && op->kind != OP_BARRIER && (op->kind != OP_BRANCH || op->inputs);
}

// For each operation, whether a store can follow it before the next barrier. To free().
static bool *find_stores_ahead(const Op *ops)
{
    bool *is_ahead = NEW_ARRAY(bool, arrlen(ops) + 1);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (ptrdiff_t i = arrlen(ops) - 1; i >= 0; i--) {
            const Op *op = &ops[i];
            bool found = may_write_shared(op) || (goes_on(op) && is_ahead[i + 1]) ||
                         (op->kind == OP_BRANCH && is_ahead[op->target - ops]);
            has_grown |= found && !is_ahead[i];
            is_ahead[i] = found;
        }
    }
    return is_ahead;
}

void mark_undisturbed_loads(Kernel *kernel)
{
    if (kernel->callees || kernel->has_clocks)
        return;
    Op *ops = kernel->ops;
    bool *has_store_ahead = find_stores_ahead(ops), *is_disturbed = NEW_ARRAY(bool, arrlen(ops));
    ptrdiff_t *pending = NULL;
    for (ptrdiff_t i = 0; i < arrlen(ops); i++)
        if ((&ops[i] == kernel->entry || (i && ops[i - 1].kind == OP_BARRIER)) &&
            has_store_ahead[i])
            arrput(pending, i);
    while (arrlen(pending)) {
        ptrdiff_t i = arrpop(pending);
        if (i == arrlen(ops) || is_disturbed[i])
            continue;
        is_disturbed[i] = true;
        if (goes_on(&ops[i]))
            arrput(pending, i + 1);
        if (ops[i].kind == OP_BRANCH)
            arrput(pending, ops[i].target - ops);
    }
    FOR_EACH (op, ops)
        if (op->kind == OP_LOAD)
            op->access.is_undisturbed = !is_disturbed[op - ops];
    arrfree(pending);
    free(is_disturbed);
    free(has_store_ahead);
}
