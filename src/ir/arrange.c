// Orders a function's blocks so that every branch goes forward, except those that repeat a loop,
// and each loop is in one piece. The analyses can then go by positions. The CPU engine runs the
// lanes that are at the lowest position, so those that leave a loop or a branch early wait.
//
// The loops are the graph's strongly connected parts, and inner loops are those that remain of a
// part without its first block.
#include "ir/passes.h"

typedef struct {
    uint32_t region;  // only blocks of the region being ordered are visited
    uint32_t number;  // in the order of the search; 0 before it is visited
    uint32_t lowest;  // the lowest number that it reaches among blocks on the stack
    uint32_t visited; // successors so far
} Node;

typedef struct {
    Cfg graph;
    Node *nodes;
    uint32_t regions;
    uint32_t *order;
} Arranger;

// The later successor is searched first, so that the earlier one ends up before it.
static uint32_t next_successor(Arranger *arranger, uint32_t block)
{
    const uint32_t *both = arranger->graph.blocks[block].successors;
    return arranger->nodes[block].visited++ ? MIN(both[0], both[1]) : MAX(both[0], both[1]);
}

// Tarjan's search. Appends each part, last first, as its blocks and then their number; a part's
// own first block comes last.
static void find_parts(Arranger *arranger, uint32_t start, uint32_t region, uint32_t **parts)
{
    Node *nodes = arranger->nodes;
    uint32_t *path = NULL, *stack = NULL, numbered = 0;
    for (uint32_t next = start; next == start || arrlen(path);) {
        if (next != NO_BLOCK && nodes[next].region == region) {
            if (!nodes[next].number) {
                nodes[next].number = nodes[next].lowest = ++numbered;
                arrput(path, next);
                arrput(stack, next);
            }
            nodes[arrlast(path)].lowest = MIN(nodes[arrlast(path)].lowest, nodes[next].lowest);
        } else if (!arrlen(path)) {
            break;
        }

        uint32_t block = arrlast(path);
        if (nodes[block].visited < 2) {
            next = next_successor(arranger, block);
            continue;
        }
        next = arrpop(path); // seen from its parent once more, to pass `lowest` up
        if (nodes[block].lowest != nodes[block].number)
            continue;
        uint32_t size = 0;
        for (uint32_t member = NO_BLOCK; member != block; size++) {
            member = arrpop(stack);
            nodes[member].region = 0;
            arrput(*parts, member);
        }
        arrput(*parts, size);
    }
    arrfree(path);
    arrfree(stack);
}

// Places `head`, then what it leads to within `region`.
static void place(Arranger *arranger, uint32_t head, uint32_t region)
{
    arrput(arranger->order, head);
    arranger->nodes[head] = (Node){0};
    uint32_t *parts = NULL;
    find_parts(arranger, next_successor(arranger, head), region, &parts);
    find_parts(arranger, next_successor(arranger, head), region, &parts);

    while (arrlen(parts)) {
        uint32_t size = arrpop(parts), first = arrlast(parts), inner = ++arranger->regions;
        for (uint32_t i = 0; i < size; i++)
            arranger->nodes[arrpop(parts)] = (Node){.region = inner};
        place(arranger, first, inner);
    }
    arrfree(parts);
}

Instruction *arrange(const Instruction *code)
{
    Arranger arranger = {.graph = cfg_of(code), .regions = 1};
    const BasicBlock *blocks = arranger.graph.blocks;
    arranger.nodes = NEW_ARRAY(Node, arrlen(blocks));
    for (ptrdiff_t i = 0; i < arrlen(blocks); i++)
        arranger.nodes[i].region = 1;
    place(&arranger, 0, 1);

    Instruction *arranged = NULL;
    uint32_t *moved = NEW_ARRAY(uint32_t, arrlen(code));
    FOR_EACH (index, arranger.order) {
        const BasicBlock *block = &blocks[*index];
        uint32_t size = block->end - block->start, next = block->successors[0];
        moved[block->start] = (uint32_t)arrlen(arranged);
        memcpy(arraddnptr(arranged, size), &code[block->start], size * sizeof *code);
        if (next != NO_BLOCK && (index + 1 == index_end || index[1] != next))
            arrput(arranged, jump_to(block->end, NULL, code[block->end - 1].site));
    }
    FOR_EACH (instruction, arranged)
        instruction->target = moved[instruction->target];
    free(moved);
    arrfree(arranger.order);
    free(arranger.nodes);
    cfg_free(&arranger.graph);
    return arranged;
}
