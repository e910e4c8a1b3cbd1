// Gives each local variable bounds of its own. LLVM packs a function's variables into one array,
// the depot, and takes the address of each by adding its offset to a frame register. So those
// offsets are where variables begin, and DWARF, if there is any, says where they end.
#include "ptx/parser.h"

enum { WIDEST_ACCESS = 16 };
#define NO_REGISTER UINT32_MAX

typedef struct {
    PtxFunction *function;
    const PtxVariable *depot;
    uint32_t local, generic; // the registers with its address in those spaces
    DepotVariable *parts;    // stb_ds array, in order, with no gaps
    PtxVariable **variables; // for each part; NULL until it is used
} Frame;

static bool is_frame_register(const Frame *frame, const PtxOperand *operand)
{
    return operand->kind == PTX_REGISTER &&
           (operand->index == frame->local || operand->index == frame->generic);
}

static bool mentions_frame(const Frame *frame, const PtxOperand *operands, uint32_t count)
{
    for (const PtxOperand *operand = operands; operand < operands + count; operand++)
        if (is_frame_register(frame, operand) ||
            (operand->kind == PTX_VARIABLE && operand->variable == frame->depot) ||
            (ptx_has_items(operand) && mentions_frame(frame, operand->items, operand->count)))
            return true;
    return false;
}

// The register that an instruction sets from the frame's address, or NO_REGISTER.
static uint32_t copy_of_frame(const Frame *frame, uint32_t position, PtxOperation operation)
{
    const PtxInstruction *copy = &frame->function->instructions[position];
    bool is_copy = position < arrlen(frame->function->instructions) &&
                   copy->opcode->operation == operation && copy->operand_count == 2 &&
                   copy->operands->kind == PTX_REGISTER &&
                   mentions_frame(frame, &copy->operands[1], 1);
    return is_copy ? copy->operands->index : NO_REGISTER;
}

static bool takes_address(const Frame *frame, const PtxInstruction *instruction)
{
    const PtxOperand *operands = instruction->operands;
    return instruction->opcode->operation == PTX_add && instruction->operand_count == 3 &&
           !is_frame_register(frame, operands) && is_frame_register(frame, &operands[1]) &&
           operands[2].kind == PTX_INTEGER && (uint64_t)operands[2].integer < frame->depot->size;
}

// The address of a load or store at a fixed place in the frame, or NULL.
static PtxOperand *fixed_place(const Frame *frame, const PtxInstruction *instruction)
{
    if (!OPCODE_IS(instruction->opcode, PTX_ld, PTX_st) || instruction->operand_count != 2)
        return NULL;
    bool loads = instruction->opcode->operation == PTX_ld;
    PtxOperand *place = &instruction->operands[loads];
    bool is_fixed = place->kind == PTX_ADDRESS && place->count == 1 &&
                    is_frame_register(frame, place->items) &&
                    (uint64_t)place->integer < frame->depot->size &&
                    !mentions_frame(frame, &instruction->operands[!loads], 1);
    return is_fixed ? place : NULL;
}

// By offset, and the most informative first.
static int compare_parts(const void *first, const void *second)
{
    const DepotVariable *a = first, *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset)
               ?: (a->size < b->size) - (a->size > b->size);
}

static void add_part(Frame *frame, DepotVariable part)
{
    if (frame->parts && arrlast(frame->parts).offset == part.offset)
        arrpop(frame->parts);
    if (part.offset < frame->depot->size)
        arrput(frame->parts, part);
}

// `starts` may repeat a variable, or lie within one.
static void divide(Frame *frame, DepotVariable *starts)
{
    qsort(starts, arrlenu(starts), sizeof *starts, compare_parts);
    add_part(frame, (DepotVariable){0});
    uint64_t end = 0;
    FOR_EACH (start, starts) {
        if (start->offset < end)
            continue;
        bool is_known = start->size && start->size <= frame->depot->size;
        add_part(frame, is_known ? *start : (DepotVariable){.offset = start->offset});
        end = is_known ? start->offset + start->size : start->offset;
        if (is_known)
            add_part(frame, (DepotVariable){.offset = end});
    }
    FOR_EACH (part, frame->parts)
        part->size =
            (part == &arrlast(frame->parts) ? frame->depot->size : part[1].offset) - part->offset;
}

// False if the function uses its frame in another way, as hand-written PTX may.
static bool find_parts(Frame *frame, const PtxInstruction *first, const DepotVariable *declared)
{
    const PtxInstruction *code = frame->function->instructions;
    DepotVariable *starts = NULL;
    FOR_EACH (variable, declared)
        arrput(starts, *variable);
    bool is_regular = true;
    for (const PtxInstruction *instruction = first; instruction < code + arrlen(code);
         instruction++) {
        if (takes_address(frame, instruction))
            arrput(starts, ((DepotVariable){.offset = (uint64_t)instruction->operands[2].integer}));
        else if (!fixed_place(frame, instruction))
            is_regular &= !mentions_frame(frame, instruction->operands, instruction->operand_count);
    }
    if (is_regular && starts)
        divide(frame, starts);
    arrfree(starts);
    return frame->parts;
}

static int compare_offset(const void *offset, const void *item)
{
    const DepotVariable *part = item;
    uint64_t wanted = *(const uint64_t *)offset;
    return (wanted >= part->offset + part->size) - (wanted < part->offset);
}

// The variable that holds a byte of the frame, plus that byte's offset in it.
static PtxOperand operand_at(Frame *frame, uint64_t offset)
{
    const DepotVariable *part =
        bsearch(&offset, frame->parts, arrlenu(frame->parts), sizeof *part, compare_offset);
    PtxVariable **variable = &frame->variables[part - frame->parts];
    if (!*variable) {
        PtxVariable own = *frame->depot;
        own.is_from_depot = true;
        own.source_name = part->name;
        own.lead = part->offset % (part->size > 4 ? WIDEST_ACCESS : 4);
        own.size = own.lead + part->size;
        *variable = must_copy(&own, sizeof own);
        arrput(frame->function->variables, *variable);
    }
    return (PtxOperand){PTX_VARIABLE, .variable = *variable,
                        .integer = (int64_t)(offset - part->offset + (*variable)->lead)};
}

static void redirect(Frame *frame, PtxInstruction *instruction)
{
    PtxOperand *place = fixed_place(frame, instruction);
    if (place) {
        *place->items = operand_at(frame, (uint64_t)place->integer);
        place->integer = place->items->integer;
        place->items->integer = 0;
    } else if (takes_address(frame, instruction)) {
        bool is_generic = instruction->operands[1].index == frame->generic;
        instruction->opcode = opcode_named(is_generic ? "cvta.local.u64" : "mov.u64");
        instruction->operands[1] = operand_at(frame, (uint64_t)instruction->operands[2].integer);
        instruction->operand_count = 2;
    }
}

// Libraries keep one frame: their unoptimized code has a great many variables.
void parse_split_depot(Parser *parser, PtxFunction *function)
{
    PtxVariable **variables = function->variables;
    if (!variables || !starts_with(variables[0]->name, "__local_depot") ||
        (function->site->file && source_is_library(function->site->file)))
        return;
    Frame frame = {function, variables[0], NO_REGISTER, .generic = NO_REGISTER};
    frame.local = copy_of_frame(&frame, 0, PTX_mov);
    frame.generic = copy_of_frame(&frame, 1, PTX_cvta);
    PtxInstruction *code = function->instructions;
    if (frame.local != NO_REGISTER && find_parts(&frame, code + 1 + (frame.generic != NO_REGISTER),
                                                 hmget(parser->depot_variables, function))) {
        frame.variables = NEW_ARRAY(PtxVariable *, arrlen(frame.parts));
        FOR_EACH (instruction, code)
            redirect(&frame, instruction);
        code->operands[1] = (PtxOperand){.kind = PTX_INTEGER}; // no longer used
        arrdel(function->variables, 0);
    }
    arrfree(frame.parts);
    free(frame.variables);
}
