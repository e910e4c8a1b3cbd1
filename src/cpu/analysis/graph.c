// Builds control-flow graphs. Lifetimes are found a register at a time, by walking back from its
// uses, which costs their length and not the number of registers times that of blocks.
#include "cpu/analysis/graph.h"

static bool ends_block(const Op *op)
{
    return op->kind == OP_BRANCH || op->kind == OP_STOP;
}

static void connect(Graph *graph, const Code *code)
{
    uint32_t count = (uint32_t)arrlen(graph->blocks);
    for (uint32_t index = 0; index < count; index++) {
        BasicBlock *block = &graph->blocks[index];
        const Op *last = &code->ops[block->end - 1];
        bool falls = !ends_block(last) || (last->kind == OP_BRANCH && last->inputs);
        block->successors[0] = falls && index + 1 < count ? index + 1 : NO_BLOCK;
        block->successors[1] = last->kind == OP_BRANCH ? graph->label_block[last->label] : NO_BLOCK;
        for (int edge = 0; edge < 2; edge++)
            if (block->successors[edge] != NO_BLOCK)
                arrput(graph->blocks[block->successors[edge]].predecessors, index);
    }
}

Graph graph_build(const Code *code)
{
    uint32_t count = (uint32_t)arrlen(code->ops);
    Graph graph = {NULL, NEW_ARRAY(uint32_t, count), NEW_ARRAY(uint32_t, code->labels)};
    memset(graph.label_block, 0xff, code->labels * sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++) {
        const Op *op = &code->ops[i];
        if (i == 0 || op->kind == OP_LABEL || ends_block(op - 1))
            arrput(graph.blocks, (BasicBlock){.start = i});
        graph.block_of[i] = (uint32_t)arrlen(graph.blocks) - 1;
        arrlast(graph.blocks).end = i + 1;
        if (op->kind == OP_LABEL)
            graph.label_block[op->label] = graph.block_of[i];
    }
    connect(&graph, code);
    return graph;
}

void graph_free(Graph *graph)
{
    FOR_EACH (block, graph->blocks)
        arrfree(block->predecessors);
    arrfree(graph->blocks);
    free(graph->block_of);
    free(graph->label_block);
}

void graph_spread(const Graph *graph, bool *marks, bool backwards)
{
    uint32_t *pending = NULL;
    for (uint32_t index = 0; index < arrlen(graph->blocks); index++)
        if (marks[index])
            arrput(pending, index);
    while (arrlen(pending)) {
        const BasicBlock *block = &graph->blocks[arrpop(pending)];
        const uint32_t *next = backwards ? block->predecessors : block->successors;
        for (ptrdiff_t i = 0; i < (backwards ? arrlen(block->predecessors) : 2); i++)
            if (next[i] != NO_BLOCK && !marks[next[i]]) {
                marks[next[i]] = true;
                arrput(pending, next[i]);
            }
    }
    arrfree(pending);
}

// --- Lifetimes

// The uses and settings of each register form a list, in the order of the code.
typedef struct {
    uint32_t op, next; // 0 ends a list
    bool sets;
} Mention;

typedef struct {
    const Graph *graph;
    Mention *mentions;
    uint32_t *first_mention;
    uint32_t *sets, *needs; // for each block: the last register, plus one, that it sets or needs
    uint32_t *pending;
} Liveness;

static void mention(Liveness *liveness, uint32_t count, Slot slot, uint32_t op, bool sets)
{
    if (!is_register(slot) || slot_index(slot) >= count)
        return;
    uint32_t *first = &liveness->first_mention[slot_index(slot)];
    arrput(liveness->mentions, ((Mention){op, *first, sets}));
    *first = (uint32_t)arrlen(liveness->mentions) - 1;
}

static void cover(Lifetime *lifetime, uint32_t op)
{
    lifetime->start = MIN(lifetime->start, op);
    lifetime->end = MAX(lifetime->end, op);
}

static void need(Liveness *liveness, uint32_t block, uint32_t mark)
{
    if (liveness->sets[block] != mark && liveness->needs[block] != mark) {
        liveness->needs[block] = mark;
        arrput(liveness->pending, block);
    }
}

static Lifetime lifetime_of(Liveness *liveness, uint32_t index)
{
    const Graph *graph = liveness->graph;
    Lifetime lifetime = {.start = UINT32_MAX};
    uint32_t mark = index + 1;
    for (uint32_t at = liveness->first_mention[index]; at; at = liveness->mentions[at].next) {
        const Mention *here = &liveness->mentions[at];
        cover(&lifetime, here->op);
        if (here->sets)
            liveness->sets[graph->block_of[here->op]] = mark;
        else
            need(liveness, graph->block_of[here->op], mark);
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

Lifetime *graph_lifetimes(const Graph *graph, const Code *code, uint32_t count)
{
    Liveness liveness = {
        .graph = graph,
        .first_mention = NEW_ARRAY(uint32_t, count),
        .sets = NEW_ARRAY(uint32_t, arrlen(graph->blocks)),
        .needs = NEW_ARRAY(uint32_t, arrlen(graph->blocks)),
    };
    arrput(liveness.mentions, (Mention){0});
    for (uint32_t i = (uint32_t)arrlen(code->ops); i-- > 0;) {
        const Op *op = &code->ops[i];
        for (int k = 0; k < op->outputs; k++)
            mention(&liveness, count, op->out[k], i, true);
        for (int k = 0; k < op->inputs; k++)
            mention(&liveness, count, op->in[k], i, false);
    }

    Lifetime *lifetimes = NEW_ARRAY(Lifetime, count);
    for (uint32_t index = 0; index < count; index++)
        lifetimes[index] = lifetime_of(&liveness, index);

    arrfree(liveness.mentions);
    arrfree(liveness.pending);
    free(liveness.first_mention);
    free(liveness.sets);
    free(liveness.needs);
    return lifetimes;
}
