// Unwinds to the frame that holds an address, and asks the command what lies there. Variables and
// temporaries share stack slots, so an address is taken for a variable's only while that is alive,
// and the slot reaches as far as any of the function's variables there.
#include "finding/channel.h"
#include "finding/folder.h"
#include "finding/frame_layout.h"
#include "finding/unwinder.h"
#include "runtime/host/variables.h"
#include "runtime/process/objects.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    uint64_t instruction, stack_pointer;
    uint64_t end; // the canonical frame address
    uint64_t registers[FRAME_REGISTERS];
} StackFrame;

typedef struct {
    uint64_t address;
    StackFrame frame;
} Search;

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data)
{
    const Unwinder *unwinder = unwinder_loaded();
    Search *search = data;
    uint64_t stack_pointer = unwinder->stack_pointer(context);
    if (stack_pointer > search->address) {
        search->frame.end = stack_pointer;
        return _URC_NORMAL_STOP;
    }
    search->frame = (StackFrame){.instruction = unwinder->return_address(context) - 1,
                                 .stack_pointer = stack_pointer};
    for (int i = 0; i < FRAME_REGISTERS; i++)
        if (FRAME_PRESERVED >> i & 1)
            search->frame.registers[i] =
                i == FRAME_RSP ? stack_pointer : unwinder->saved_register(context, i);
    return _URC_NO_REASON;
}

static FrameSlot *ask_command(LoadedObject object, uint64_t instruction)
{
    FrameQuestion question = {.address = instruction - object.base};
    int connection = realpath(object.path, question.object)
                         ? folder_connect(channel_folder(), FRAME_SOCKET, FRAME_PATIENCE_SECONDS)
                         : -1;
    if (connection < 0)
        return NULL;
    FrameSlot *slots = NULL, slot;
    send(connection, &question, sizeof question, MSG_NOSIGNAL);
    while (TEMP_FAILURE_RETRY(recv(connection, &slot, sizeof slot, MSG_WAITALL)) == sizeof slot)
        arrput(slots, slot);
    close(connection);
    return slots;
}

static const FrameSlot *layout_at(uint64_t instruction)
{
    static HASH_MAP(uint64_t, FrameSlot *) layouts;
    LoadedObject object = object_open((void *)instruction);
    uint64_t key = hash_mix((uintptr_t)object.elf, instruction);
    if (hmgeti(layouts, key) < 0)
        hmput(layouts, key,
              object_has_section(object.elf, ".debug_info") ? ask_command(object, instruction)
                                                            : NULL);
    return hmget(layouts, key);
}

// 0 if it lies outside the frame.
static uint64_t evaluate(FrameValue value, const StackFrame *frame)
{
    uint64_t anchor = value.anchor >= FRAME_REGISTER
                          ? frame->registers[value.anchor - FRAME_REGISTER]
                      : value.anchor == FRAME_END ? frame->end
                                                  : 0;
    uint64_t result = anchor + value.offset;
    if (result < frame->stack_pointer || result >= frame->end)
        return 0;
    if (value.is_loaded)
        memcpy(&result, (void *)result, sizeof result);
    return result;
}

static ByteRange extent_of(const FrameSlot *slot, const StackFrame *frame)
{
    uint64_t start = evaluate(slot->address, frame), size = slot->size;
    for (int i = 0; i < FRAME_MOST_BOUNDS && slot->bounds[i].anchor; i++)
        size *= evaluate(slot->bounds[i], frame) + 1;
    return (ByteRange){start, start ? start + size : 0};
}

// A variable-length array lies below the rest of its frame. So whatever its size, it ends before
// the next variable, and before the saved frame pointer.
static bool bound_by_neighbours(const FrameSlot *slots, const StackFrame *frame, uint64_t address,
                                Allocation *variable)
{
    uint64_t end = frame->end - 2 * sizeof(void *), lost = 0, unplaced = 0;
    const char *name = NULL, *own = NULL;
    FOR_EACH (slot, slots) {
        uint64_t start = extent_of(slot, frame).start;
        end = slot->is_alive && start > address ? MIN(end, start) : end;
        if (!slot->size && start == address)
            own = slot->name;
        if (!slot->size && !start)
            name = unplaced++ ? NULL : slot->name;
        lost += !slot->size;
    }
    *variable = (Allocation){.kind = MEMORY_HOST_VARIABLE,
                             .address = address,
                             .size = end - address,
                             .name = own ?: name,
                             .is_size_unknown = true};
    return lost && address < end;
}

bool variable_find_local(uint64_t address, Allocation *variable)
{
    Search search = {.address = address};
    if (address < (uintptr_t)&search || !unwinder_loaded()->walk)
        return false;
    unwinder_loaded()->walk(visit_frame, &search);
    const FrameSlot *slots = search.frame.end ? layout_at(search.frame.instruction) : NULL;

    *variable = (Allocation){.kind = MEMORY_HOST_VARIABLE};
    uint64_t end = 0;
    FOR_EACH (slot, slots) {
        ByteRange extent = extent_of(slot, &search.frame);
        if (address < extent.start || address >= extent.end)
            continue;
        end = MAX(end, extent.end);
        if (slot->is_alive) {
            variable->address = extent.start;
            variable->name = slot->name;
        }
    }
    variable->size = end - variable->address;
    return variable->address || bound_by_neighbours(slots, &search.frame, address, variable);
}
