// Knows only the locations that compilers write for memory in the frame, and leaves out the rest.
#include "report/source/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOR_CHILDREN(child, parent)                                                  \
    for (Dwarf_Die child, *more = dwarf_child(parent, &child) ? NULL : &child; more; \
         more = dwarf_siblingof(&child, &child) ? NULL : more)

typedef struct {
    Dwarf_Addr address;
    Dwarf_Word line; // of that address
    bool is_inlined; // the address is in an inlined call
    FrameValue frame_base;
    FrameSlot *slots;
} Call;

// --- Variables

static FrameValue value_of(Dwarf_Die *entry, unsigned name, const Call *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (!dwarf_attr(entry, name, &attribute) ||
        dwarf_getlocation_addr(&attribute, call->address, &operations, &count, 1) != 1 || !count ||
        count > 2 || (count == 2 && operations[1].atom != DW_OP_deref))
        return (FrameValue){0};
    uint8_t operation = operations->atom;
    bool is_base = name == DW_AT_frame_base;
    FrameValue value = {.offset = (int64_t)operations->number, .is_loaded = count == 2};
    if (operation == DW_OP_call_frame_cfa)
        value.anchor = FRAME_END;
    unsigned number = operation - (is_base && operation < DW_OP_breg0 ? DW_OP_reg0 : DW_OP_breg0);
    if (number < FRAME_REGISTERS && FRAME_PRESERVED >> number & 1)
        value.anchor = FRAME_REGISTER + number;
    if (operation == DW_OP_fbreg && !call->frame_base.is_loaded) {
        value.anchor = call->frame_base.anchor;
        value.offset += call->frame_base.offset;
    }
    return value;
}

static bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

// Adds the bounds that only the frame knows to the slot. False if the size is unknown.
static bool measure(Dwarf_Die *type, const Call *call, FrameSlot *slot)
{
    Dwarf_Die element;
    if (dwarf_aggregate_size(type, &slot->size) == 0)
        return true;
    if (dwarf_tag(type) != DW_TAG_array_type || !slot->is_alive || !type_of(type, &element) ||
        !measure(&element, call, slot))
        return false;
    FOR_CHILDREN (axis, type) {
        Dwarf_Attribute attribute;
        Dwarf_Word last = 0;
        if (dwarf_formudata(dwarf_attr(&axis, DW_AT_upper_bound, &attribute), &last) == 0) {
            slot->size *= last + 1;
            continue;
        }
        if (slot->bounds[FRAME_MOST_BOUNDS - 1].anchor)
            return false;
        memmove(slot->bounds + 1, slot->bounds, sizeof slot->bounds - sizeof *slot->bounds);
        slot->bounds[0] = value_of(&axis, DW_AT_upper_bound, call);
        if (!slot->bounds[0].anchor)
            return false;
    }
    return true;
}

static bool has_variable_length(Dwarf_Die *variable, Dwarf_Die *type)
{
    Dwarf_Word size = 0;
    return dwarf_tag(type) == DW_TAG_array_type && dwarf_aggregate_size(type, &size) != 0 &&
           !dwarf_hasattr_integrate(variable, DW_AT_declaration);
}

static void add_variable(Call *call, Dwarf_Die *variable, Dwarf_Word line_reached)
{
    int declared = 0;
    Dwarf_Die type;
    FrameSlot slot = {
        .address = value_of(variable, DW_AT_location, call),
        .is_alive =
            dwarf_decl_line(variable, &declared) == 0 && (Dwarf_Word)declared <= line_reached,
    };
    snprintf(slot.name, sizeof slot.name, "%s", dwarf_diename(variable) ?: "");
    if (!type_of(variable, &type))
        return;
    if (slot.address.anchor && measure(&type, call, &slot)) {
        arrput(call->slots, slot);
    } else if (slot.is_alive && has_variable_length(variable, &type)) {
        slot.size = 0;
        arrput(call->slots, slot);
    }
}

// --- Scopes

static bool is_scope(Dwarf_Die *entry)
{
    return dwarf_tag(entry) == DW_TAG_lexical_block ||
           dwarf_tag(entry) == DW_TAG_inlined_subroutine;
}

// The line that a scope has got to, which is that of the call if the address is in inlined code.
static Dwarf_Word line_in(Dwarf_Die *scope, const Call *call)
{
    FOR_CHILDREN (child, scope) {
        Dwarf_Attribute attribute;
        Dwarf_Word line = 0;
        if (!is_scope(&child) || dwarf_haspc(&child, call->address) <= 0)
            continue;
        if (dwarf_tag(&child) == DW_TAG_lexical_block)
            return line_in(&child, call);
        dwarf_formudata(dwarf_attr(&child, DW_AT_call_line, &attribute), &line);
        return line;
    }
    return call->line;
}

// An inlined call that is over has left its stack slots to others. But if the address is in
// inlined code, the compiler may have merged it with the equal tail of another such call.
static bool has_returned(Dwarf_Die *scope, const Call *call, Dwarf_Word line_reached)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0;
    return !call->is_inlined &&
           dwarf_formudata(dwarf_attr(scope, DW_AT_call_line, &attribute), &line) == 0 &&
           line <= line_reached;
}

static bool is_in_inlined_call(Dwarf_Die *scope, Dwarf_Addr address)
{
    FOR_CHILDREN (child, scope)
        if (is_scope(&child) && dwarf_haspc(&child, address) > 0)
            return dwarf_tag(&child) == DW_TAG_inlined_subroutine ||
                   is_in_inlined_call(&child, address);
    return false;
}

static void add_scope(Call *call, Dwarf_Die *scope)
{
    Dwarf_Word reached = dwarf_haspc(scope, call->address) > 0 ? line_in(scope, call) : 0;
    FOR_CHILDREN (child, scope) {
        if (is_scope(&child) && !has_returned(&child, call, reached))
            add_scope(call, &child);
        if (dwarf_tag(&child) == DW_TAG_variable || dwarf_tag(&child) == DW_TAG_formal_parameter)
            add_variable(call, &child, reached);
    }
}

static int add_function(Dwarf_Die *function, void *functions)
{
    if (dwarf_hasattr(function, DW_AT_frame_base))
        arrput(*(Dwarf_Die **)functions, *function);
    return DWARF_CB_OK;
}

static FrameSlot *layout_in_unit(Dwarf_Die *unit, Dwarf_Addr address)
{
    static HASH_MAP(void *, Dwarf_Die *) functions_of;
    if (hmgeti(functions_of, unit->addr) < 0) {
        Dwarf_Die *functions = NULL;
        dwarf_getfuncs(unit, add_function, &functions, 0);
        hmput(functions_of, unit->addr, functions);
    }
    int line = 0;
    dwarf_lineno(dwarf_getsrc_die(unit, address), &line);
    Call call = {.address = address, .line = line};
    Dwarf_Die *functions = hmget(functions_of, unit->addr);
    FOR_EACH (function, functions)
        if (dwarf_haspc(function, address) > 0) {
            call.frame_base = value_of(function, DW_AT_frame_base, &call);
            call.is_inlined = is_in_inlined_call(function, address);
            add_scope(&call, function);
            break;
        }
    return call.slots;
}

// A test may build another program under the same name.
static Dwarf *open_object(const char *path)
{
    static HASH_MAP(uint64_t, Dwarf *) objects;
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status) != 0)
        return NULL;
    uint64_t key = hash_mix(hash_mix(status.st_ino, status.st_ctim.tv_sec), status.st_ctim.tv_nsec);
    if (hmgeti(objects, key) < 0) {
        elf_version(EV_CURRENT);
        Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
        elf_cntl(elf, ELF_C_FDDONE);
        hmput(objects, key, elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL);
    }
    close(file);
    return hmget(objects, key);
}

FrameSlot *frames_layout(const FrameQuestion *question)
{
    Dwarf *dwarf = open_object(question->object);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf && !dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL);)
        if (dwarf_haspc(&unit, question->address) > 0)
            return layout_in_unit(&unit, question->address);
    return NULL;
}
