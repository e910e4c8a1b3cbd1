#include "runtime/routine_shapes.h"

#define FARTHEST (UINT64_MAX / 32) // in elements

// --- Shapes

uint32_t routine_type_bytes(cudaDataType type)
{
    static const uint8_t sizes[] = {
        [CUDA_R_8I] = 1,  [CUDA_R_8U] = 1,  [CUDA_R_16F] = 2, [CUDA_R_16BF] = 2, [CUDA_R_32F] = 4,
        [CUDA_R_32I] = 4, [CUDA_R_64F] = 8, [CUDA_R_64I] = 8, [CUDA_C_32F] = 8,  [CUDA_C_64F] = 16,
    };
    return (size_t)type < COUNT_OF(sizes) ? sizes[type] : 0;
}

ByteRange routine_column(const RoutineOperand *operand, uint64_t column)
{
    int64_t diagonal = (int64_t)column, first = MAX(diagonal - operand->above, 0),
            end = MIN(diagonal + operand->below + 1, (int64_t)operand->rows);
    int64_t start = (int64_t)(column * operand->leading) +
                    (operand->is_banded ? MAX(operand->above, 0) - diagonal : 0);
    return (ByteRange){(uint64_t)(start + first), (uint64_t)(start + MAX(first, end))};
}

// It saturates, so that a size that makes no sense stays too large.
uint64_t routine_reach(const RoutineOperand *operand)
{
    if (!operand->rows || !operand->columns)
        return 0;
    if (MAX(operand->rows, operand->columns) >= ALL_DIAGONALS)
        return FARTHEST;
    uint64_t last = MIN(operand->columns, operand->rows + MAX(operand->above, 0)) - 1;
    unsigned __int128 reach = (unsigned __int128)last * operand->leading;
    reach += routine_column(operand, last).end - last * operand->leading;
    for (size_t i = 0; i < COUNT_OF(operand->planes); i++)
        reach +=
            (unsigned __int128)(MAX(operand->planes[i].count, 1) - 1) * operand->planes[i].stride;
    return MIN(reach, FARTHEST);
}

bool routine_needs_device_values(const Routine *routine)
{
    bool does = false;
    for (const RoutineOperand *operand = routine->operands;
         operand < routine->operands + routine->count; operand++)
        does |= operand->is_indirect ||
                (operand->factor && !routine->operands[operand->factor - 1].is_on_host);
    return does;
}

// --- Touches

void routine_add_touch(Touch **touches, Touch touch)
{
    Touch *last = *touches ? &arrlast(*touches) : NULL;
    if (last && last->allocation == touch.allocation && last->kind == touch.kind &&
        touch.range.start >= last->range.start && touch.range.start <= last->range.end)
        last->range.end = MAX(last->range.end, touch.range.end);
    else if (touch.range.end > touch.range.start)
        arrput(*touches, touch);
}

void routine_add_touches(Touch **touches, const RoutineOperand *operand, Location location,
                         TouchKind kind)
{
    RoutineOperand shape = *operand;
    if (shape.leading == shape.rows && MIN(shape.above, shape.below) == ALL_DIAGONALS) {
        shape.rows *= shape.columns;
        shape.columns = 1;
    }
    uint64_t each = routine_type_bytes(shape.type);
    for (uint64_t outer = 0; outer < MAX(shape.planes[1].count, 1); outer++)
        for (uint64_t inner = 0; inner < MAX(shape.planes[0].count, 1); inner++)
            for (uint64_t column = 0; column < shape.columns; column++) {
                uint64_t plane = location.offset + each * (outer * shape.planes[1].stride +
                                                           inner * shape.planes[0].stride);
                ByteRange rows = routine_column(&shape, column);
                routine_add_touch(touches,
                                  (Touch){location.allocation,
                                          kind,
                                          {plane + each * rows.start, plane + each * rows.end},
                                          .site = NULL});
            }
}

// --- Overlaps

// Bytes of one operand of one item.
typedef struct {
    const Location *location;
    ByteRange range;
} Piece;

static int compare_pieces(const void *first, const void *second)
{
    const Piece *a = first, *b = second;
    uint64_t a_id = a->location->allocation->id, b_id = b->location->allocation->id;
    return (a_id > b_id) - (a_id < b_id)
               ?: (a->range.start > b->range.start) - (a->range.start < b->range.start);
}

// A single element is a scalar, or a status that a batch may share, or is repeated as a fill.
static Piece *pieces_of(const Routine *routine, const Location *locations, bool are_exact)
{
    Piece *pieces = NULL;
    FOR_EACH (location, locations) {
        const RoutineOperand *operand = &routine->operands[(location - locations) % routine->count];
        uint64_t reach = location->allocation && !operand->is_in_place ? routine_reach(operand) : 0;
        if (reach <= 1)
            continue;
        Touch *touches = NULL;
        if (are_exact)
            routine_add_touches(&touches, operand, *location, TOUCH_READ);
        else
            arrput(pieces,
                   ((Piece){location,
                            {location->offset,
                             location->offset + reach * routine_type_bytes(operand->type)}}));
        FOR_EACH (touch, touches)
            arrput(pieces, ((Piece){location, touch->range}));
        arrfree(touches);
    }
    if (pieces)
        qsort(pieces, arrlenu(pieces), sizeof *pieces, compare_pieces);
    return pieces;
}

static bool find_overlap(const Routine *routine, const Location *locations, bool is_exact,
                         Overlap *found)
{
    Piece *pieces = pieces_of(routine, locations, is_exact);
    const Piece *farthest[2] = {0}; // of the inputs so far, and of the results
    *found = (Overlap){0};
    FOR_EACH (piece, pieces) {
        bool writes = piece->location->use & USE_WRITES;
        for (int kind = !writes; kind < 2 && !found->result; kind++) {
            const Piece *earlier = farthest[kind];
            if (earlier && earlier->location != piece->location &&
                earlier->location->allocation == piece->location->allocation &&
                earlier->range.end > piece->range.start)
                *found = (Overlap){(writes ? piece : earlier)->location,
                                   (writes ? earlier : piece)->location, piece->range.start};
        }
        const Piece *own = farthest[writes];
        if (!own || own->location->allocation != piece->location->allocation ||
            own->range.end < piece->range.end)
            farthest[writes] = piece;
    }
    arrfree(pieces);
    return found->result;
}

// The extents of most calls' operands lie apart, which is quick to see.
bool routine_find_overlap(const Routine *routine, const Location *locations, Overlap *found)
{
    return find_overlap(routine, locations, false, found) &&
           find_overlap(routine, locations, true, found);
}
