// Builds control-flow graphs. Lifetimes are found a variable at a time, by walking back from its
// uses, which costs their length and not the number of variables times that of blocks.
#include "ir/cfg.h"

static void connect(Cfg *graph, const Exits *exits)
{
    uint32_t count = (uint32_t)arrlen(graph->blocks);
    for (uint32_t index = 0; index < count; index++) {
        BasicBlock *block = &graph->blocks[index];
        Exits last = exits[block->end - 1];
        block->successors[0] = last.falls_through && index + 1 < count ? index + 1 : NO_BLOCK;
        block->successors[1] = last.target == NO_POSITION ? NO_BLOCK : graph->block_of[last.target];
        for (int edge = 0; edge < 2; edge++)
            if (block->successors[edge] != NO_BLOCK)
                arrput(graph->blocks[block->successors[edge]].predecessors, index);
    }
}

Cfg cfg_build(const Exits *exits, uint32_t count)
{
    Cfg graph = {NULL, NEW_ARRAY(uint32_t, count)};
    bool *starts_block = NEW_ARRAY(bool, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        if (exits[i].target != NO_POSITION)
            starts_block[exits[i].target] = true;
        starts_block[i + 1] |= exits[i].target != NO_POSITION || !exits[i].falls_through;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (i == 0 || starts_block[i])
            arrput(graph.blocks, (BasicBlock){.start = i});
        graph.block_of[i] = (uint32_t)arrlen(graph.blocks) - 1;
        arrlast(graph.blocks).end = i + 1;
    }
    free(starts_block);
    connect(&graph, exits);
    return graph;
}

void cfg_free(Cfg *graph)
{
    FOR_EACH (block, graph->blocks)
        arrfree(block->predecessors);
    arrfree(graph->blocks);
    free(graph->block_of);
}

void cfg_mark_ancestors(const Cfg *graph, bool *marks)
{
    uint32_t *pending = NULL;
    for (uint32_t index = 0; index < arrlen(graph->blocks); index++)
        if (marks[index])
            arrput(pending, index);
    while (arrlen(pending)) {
        const BasicBlock *block = &graph->blocks[arrpop(pending)];
        FOR_EACH (before, block->predecessors)
            if (!marks[*before]) {
                marks[*before] = true;
                arrput(pending, *before);
            }
    }
    arrfree(pending);
}

// --- Lifetimes

typedef struct {
    const Cfg *graph;
    const Mention *mentions;
    uint32_t *sets, *needs; // for each block: the last variable, plus one, that it sets or needs
    uint32_t *pending;
} Liveness;

static void cover(Lifetime *lifetime, uint32_t position)
{
    lifetime->start = MIN(lifetime->start, position);
    lifetime->end = MAX(lifetime->end, position);
}

static void need(Liveness *liveness, uint32_t block, uint32_t mark)
{
    if (liveness->sets[block] != mark && liveness->needs[block] != mark) {
        liveness->needs[block] = mark;
        arrput(liveness->pending, block);
    }
}

// `first` is the variable's first mention, plus one.
static Lifetime lifetime_of(Liveness *liveness, uint32_t variable, uint32_t first)
{
    const Cfg *graph = liveness->graph;
    Lifetime lifetime = {.start = UINT32_MAX};
    uint32_t mark = variable + 1;
    for (uint32_t at = first; at; at = liveness->mentions[at - 1].next) {
        const Mention *here = &liveness->mentions[at - 1];
        cover(&lifetime, here->position);
        if (here->kind == MENTION_SETS)
            liveness->sets[graph->block_of[here->position]] = mark;
        else if (here->kind == MENTION_READS)
            need(liveness, graph->block_of[here->position], mark);
    }
    while (arrlen(liveness->pending)) {
        const BasicBlock *block = &graph->blocks[arrpop(liveness->pending)];
        cover(&lifetime, block->start);
        lifetime.may_be_unset |= block->start == 0;
        FOR_EACH (before, block->predecessors) {
            cover(&lifetime, graph->blocks[*before].end - 1);
            need(liveness, *before, mark);
        }
    }
    return lifetime;
}

Lifetime *cfg_lifetimes(const Cfg *graph, Mention *mentions, uint32_t variables)
{
    uint32_t *first = NEW_ARRAY(uint32_t, variables);
    for (uint32_t at = (uint32_t)arrlen(mentions); at > 0; at--) {
        mentions[at - 1].next = first[mentions[at - 1].variable];
        first[mentions[at - 1].variable] = at;
    }
    Liveness liveness = {graph, mentions, NEW_ARRAY(uint32_t, arrlen(graph->blocks)),
                         NEW_ARRAY(uint32_t, arrlen(graph->blocks)), NULL};
    Lifetime *lifetimes = NEW_ARRAY(Lifetime, variables);
    for (uint32_t variable = 0; variable < variables; variable++)
        lifetimes[variable] = lifetime_of(&liveness, variable, first[variable]);

    free(first);
    free(liveness.sets);
    free(liveness.needs);
    arrfree(liveness.pending);
    return lifetimes;
}
