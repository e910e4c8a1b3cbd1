#include "runtime/routine_marks.h"

#include "model/trail.h"

#include <math.h>

void routine_copy_gaps(const Routine *routine, const Location *item)
{
    const RoutineOperand *from = &routine->operands[0], *to = &routine->operands[1];
    if (!item[0].allocation || !item[1].allocation ||
        item[0].allocation->written.prefix >= item[0].allocation->size)
        return;
    uint64_t each = routine_type_bytes(from->type);
    for (uint64_t i = 0; i < from->columns; i++)
        written_copy(&item[1].allocation->written, item[1].offset + each * i * to->leading,
                     &item[0].allocation->written, item[0].offset + each * i * from->leading,
                     each * from->rows);
}

// The size of one real number; 0 for the types whose values are not followed.
static uint32_t number_bytes(cudaDataType type)
{
    return type == CUDA_R_32F || type == CUDA_C_32F   ? sizeof(float)
           : type == CUDA_R_64F || type == CUDA_C_64F ? sizeof(double)
                                                      : 0;
}

static bool is_finite(const uint8_t *number, uint32_t bytes)
{
    union {
        float single;
        double wide;
    } value = {0};
    memcpy(&value, number, bytes);
    return bytes == sizeof(float) ? isfinite(value.single) : isfinite(value.wide);
}

static void mark_results(const RoutineOperand *operand, Location location, Origin trail)
{
    uint32_t bytes = number_bytes(operand->type), each = routine_type_bytes(operand->type);
    for (uint64_t column = 0; column < operand->columns; column++) {
        ByteRange rows = routine_column(operand, column);
        for (uint64_t at = location.offset + each * rows.start;
             at < location.offset + each * rows.end; at += bytes)
            if (!is_finite(location.allocation->data + at, bytes))
                written_store(&location.allocation->written, (at + bytes) / 4 - 1, WORD_WRITTEN,
                              WORD_WRITTEN, true, trail);
    }
}

void routine_pass_on_trail(const Routine *routine, const Location *item, Origin trail,
                           const HostCall *call)
{
    for (uint32_t i = 0; i < routine->count; i++) {
        const RoutineOperand *operand = &routine->operands[i];
        uint32_t bytes = number_bytes(operand->type);
        if (!(item[i].use & USE_WRITES) || !bytes)
            continue;
        if (item[i].allocation) {
            mark_results(operand, item[i], trail);
        } else if (!is_finite((const uint8_t *)operand->address, bytes)) {
            Finding *arrival = trail_end(trail, 1);
            if (!arrival)
                continue;
            finding_add_host(arrival, ROLE_USE, call->stack, call->name);
            trail_send(trail, arrival);
        }
    }
}
