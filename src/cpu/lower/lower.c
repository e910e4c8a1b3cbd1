// Lowers one function: gives its registers and parameters words, and goes through its instructions.
#include "cpu/lower/lower.h"

#include "cpu/analysis/graph.h"
#include "cpu/check/taint.h"

static void lower_hint(Lowering *lowering)
{
    take_rest(lowering);
}

static void lower_policy(Lowering *lowering)
{
    take_rest(lowering);
    write_at(lowering, 0, constant64(lowering, 0), TYPE_B64);
}

// Whatever is not named here is looked up in the tables of *.def.
static const struct {
    const char *name;
    Lower *lower;
} instructions[] = {
    // --- Moves, conversions and comparisons
    {"mov", lower_move},
    {"cvt", lower_convert},
    {"cvta", lower_convert_address},
    {"setp", lower_compare},
    {"set", lower_set},
    {"slct", lower_select_by_sign},
    {"isspacep", lower_is_space},
    // --- Memory
    {"ld", lower_load},
    {"st", lower_store},
    {"ldu", lower_load},
    {"atom", lower_atomic},
    {"red", lower_atomic},
    {"cp", lower_copy},
    // --- Control flow
    {"bra", lower_branch},
    {"brx", lower_branch_table},
    {"call", lower_call},
    {"ret", lower_return},
    {"exit", lower_exit},
    {"trap", lower_trap},
    {"brkpt", lower_trap},
    {"nanosleep", lower_sleep},
    // --- Barriers and fences
    {"bar", lower_barrier},
    {"barrier", lower_barrier},
    {"mbarrier", lower_memory_barrier},
    {"membar", lower_fence},
    {"fence", lower_fence},
    // --- Warp-wide operations
    {"shfl", lower_shuffle},
    {"vote", lower_vote},
    {"match", lower_match},
    {"redux", lower_reduce},
    {"activemask", lower_active_mask},
    // --- Textures and surfaces
    {"tex", lower_fetch},
    {"tld4", lower_fetch},
    {"txq", lower_texture_query},
    {"suq", lower_texture_query},
    {"suld", lower_surface_load},
    {"sust", lower_surface_store},
    {"sured", lower_surface_reduce},
    // --- Tensor cores
    {"mma", lower_mma},
    {"wmma", lower_wmma},
    {"ldmatrix", lower_load_matrix},
    {"movmatrix", lower_move_matrix},
    // --- Video
    {"vadd", lower_video},
    {"vsub", lower_video},
    {"vabsdiff", lower_video},
    {"vmin", lower_video},
    {"vmax", lower_video},
    {"vshl", lower_video},
    {"vshr", lower_video},
    {"vset", lower_video},
    {"vadd2", lower_packed_video},
    {"vadd4", lower_packed_video},
    {"vsub2", lower_packed_video},
    {"vsub4", lower_packed_video},
    {"vavrg2", lower_packed_video},
    {"vavrg4", lower_packed_video},
    {"vabsdiff2", lower_packed_video},
    {"vabsdiff4", lower_packed_video},
    {"vmin2", lower_packed_video},
    {"vmin4", lower_packed_video},
    {"vmax2", lower_packed_video},
    {"vmax4", lower_packed_video},
    {"vset2", lower_packed_video},
    {"vset4", lower_packed_video},
    // --- Hints that change only speed
    {"prefetch", lower_hint},
    {"prefetchu", lower_hint},
    {"applypriority", lower_hint},
    {"createpolicy", lower_policy},
    {"discard", lower_hint},
    {"pmevent", lower_hint},
    {"griddepcontrol", lower_hint},
};

void lower_unsupported(Lowering *lowering)
{
    longjmp(lowering->unsupported, 1);
}

// --- The opcode

static bool take_span(Lowering *lowering, const char *modifier, size_t length)
{
    for (char *dot = lowering->opcode; (dot = strchr(dot, '.')); dot++) {
        char *end = dot + 1 + length;
        if (strncmp(dot + 1, modifier, length) == 0 && (*end == '.' || !*end)) {
            memmove(dot, end, strlen(end) + 1);
            return true;
        }
    }
    return false;
}

bool take(Lowering *lowering, const char *modifier)
{
    return take_span(lowering, modifier, strlen(modifier));
}

int take_one_of(Lowering *lowering, const char *modifiers)
{
    for (int index = 0; *modifiers; index++) {
        size_t length = strcspn(modifiers, " ");
        if (take_span(lowering, modifiers, length))
            return index;
        modifiers += length + (modifiers[length] == ' ');
    }
    return -1;
}

PtxType take_type(Lowering *lowering, char name[8])
{
    char *dot = strrchr(lowering->opcode, '.');
    PtxType type = dot ? ptx_type(dot + 1, strlen(dot + 1)) : (PtxType){0};
    if (!type.class)
        lower_unsupported(lowering);
    if (name)
        memcpy(name, dot + 1, strlen(dot + 1) + 1);
    *dot = '\0';
    return type;
}

void take_rest(Lowering *lowering)
{
    *strchrnul(lowering->opcode, '.') = '\0';
}

// --- Instructions

static Lower *lowerer_of(const char *opcode)
{
    size_t length = strcspn(opcode, ".");
    for (size_t i = 0; i < COUNT_OF(instructions); i++)
        if (strncmp(instructions[i].name, opcode, length) == 0 && !instructions[i].name[length])
            return instructions[i].lower;
    return lower_computation;
}

static void lower_guarded(Lowering *lowering, const PtxInstruction *instruction)
{
    if (strlen(instruction->opcode) >= LONGEST_OPCODE)
        lower_unsupported(lowering);
    memcpy(lowering->opcode, instruction->opcode, strlen(instruction->opcode) + 1);

    Lower *lower_it = lowerer_of(instruction->opcode);
    if (instruction->guard && lower_it != lower_branch) {
        uint32_t past = lowering->code->labels++;
        emit_branch(lowering, read_operand(lowering, instruction->guard, TYPE_B32), true, past);
        lower_it(lowering);
        arrput(lowering->code->ops, op_label(past));
    } else {
        lower_it(lowering);
    }
    if (strchr(lowering->opcode, '.'))
        lower_unsupported(lowering);
}

static void lower_instruction(Lowering *lowering, const PtxInstruction *instruction)
{
    size_t emitted = arrlenu(lowering->code->ops);
    lowering->instruction = instruction;
    if (!setjmp(lowering->unsupported)) {
        lower_guarded(lowering, instruction);
        return;
    }
    arrsetlen(lowering->code->ops, emitted);
    emit_refusal(lowering, must_format("the PTX instruction `%s`", instruction->opcode));
}

static void lower_body(Lowering *lowering)
{
    const PtxFunction *function = lowering->function;
    uint32_t label = 0; // the labels stand in the order of their positions
    for (uint32_t i = 0;;) {
        for (; label < arrlen(function->labels) && function->labels[label].position <= i; label++)
            arrput(lowering->code->ops, op_label(RETURN_LABEL + 1 + label));
        if (i == arrlen(function->instructions))
            break;
        PtxInstruction joined;
        uint32_t count = ptx_join_stores(function, i, &joined);
        lower_instruction(lowering, count ? &joined : &function->instructions[i]);
        lowering->instruction = &function->instructions[i];
        i += MAX(count, 1);
    }
}

// --- Registers, parameters and frames

static uint32_t words_in(uint64_t bytes)
{
    return (uint32_t)((bytes + 3) / 4);
}

static void declare_words(Lowering *lowering, PtxVariable **variables)
{
    FOR_EACH (variable, variables)
        if ((*variable)->space == PTX_SPACE_PARAM || (*variable)->space == PTX_SPACE_REG) {
            if ((*variable)->size > 1 << 20)
                decoder_refuse(lowering->decoder, "it passes more than 1 MiB to a function");
            RegisterRange words = new_registers(lowering, words_in((*variable)->size));
            hmput(lowering->variables, *variable, words);
        }
}

// A function's own parameters are copies, in and out, of what its caller sees.
static RegisterRange copy_interface(Lowering *lowering, PtxVariable **variables, bool inward)
{
    RegisterRange outer = new_registers(lowering, 0);
    FOR_EACH (variable, variables) {
        RegisterRange own = hmget(lowering->variables, *variable);
        for (uint32_t i = 0; i < own.count; i++, outer.count++) {
            Slot ours = slot_new(TAG_REGISTER, own.first + i);
            Slot theirs = slot_new(TAG_REGISTER, new_registers(lowering, 1).first);
            emit_move(lowering, inward ? ours : theirs, inward ? theirs : ours);
        }
    }
    return outer;
}

static void open_frame(Lowering *lowering, const PtxVariable *variable)
{
    Op *op = emit(lowering, OP_FRAME, NULL);
    op->data = variable;
    RegisterRange name = {slot_index(add_outputs(lowering, op, 1).word[0]), 1};
    hmput(lowering->frames, variable, name);
}

static void open_frames(Lowering *lowering)
{
    const PtxFunction *function = lowering->function;
    FOR_EACH (variable, function->variables)
        if ((*variable)->space == PTX_SPACE_LOCAL)
            open_frame(lowering, *variable);

    FOR_EACH (instruction, function->instructions) {
        if (function->is_kernel || instruction->operand_count != 2 ||
            instruction->operands[1].kind != PTX_VARIABLE)
            continue;
        const PtxVariable *named = instruction->operands[1].variable;
        if (named->space == PTX_SPACE_PARAM && hmgeti(lowering->frames, named) < 0) {
            open_frame(lowering, named);
            lower_spill(lowering, named);
        }
    }
}

// Sets, at the top, each register that some path would use unset. The user's own get the state of
// an unset variable; padding in a parameter and a library's spare values are nobody's mistake.
static void set_unset_registers(Lowering *lowering, uint32_t ptx_registers)
{
    Code *code = lowering->code;
    Graph graph = graph_build(code);
    Lifetime *lifetimes = graph_lifetimes(&graph, code, lowering->declared);
    const Site *site = lowering->function->site;
    bool is_users = !taint_is_library(site);

    Op *settings = NULL;
    for (uint32_t index = 0; index < lowering->declared; index++) {
        if (!lifetimes[index].may_be_unset)
            continue;
        Op op = op_move(slot_new(TAG_REGISTER, index), constant(lowering, 0).word[0], site);
        if (is_users && index < ptx_registers) {
            op.kind = OP_UNSET;
            op.run = run_unset;
        }
        arrput(settings, op);
    }
    if (settings) {
        arrinsn(code->ops, 0, arrlenu(settings));
        memcpy(code->ops, settings, arrlenu(settings) * sizeof(Op));
    }
    arrfree(settings);
    free(lifetimes);
    graph_free(&graph);
}

static uint32_t declare_registers(Lowering *lowering)
{
    const PtxFunction *function = lowering->function;
    FOR_EACH (type, function->registers)
        arrput(lowering->first_word, new_registers(lowering, words_in(type->bytes)).first);
    uint32_t ptx_registers = lowering->code->registers;

    if (!function->is_kernel)
        declare_words(lowering, function->parameters);
    declare_words(lowering, function->results);
    declare_words(lowering, function->variables);
    lowering->carry = slot_new(TAG_REGISTER, new_registers(lowering, 1).first);
    lowering->declared = lowering->code->registers;
    return ptx_registers;
}

Routine *lower(Decoder *decoder, const PtxFunction *function)
{
    Routine *routine = NEW(Routine);
    routine->function = function;
    routine->code.labels = RETURN_LABEL + 1 + (uint32_t)arrlen(function->labels);
    PtxInstruction outside = {.site = function->site};
    Lowering lowering = {decoder, function, routine, &routine->code, .instruction = &outside};
    lowering.exit_label = routine->code.labels++;

    uint32_t ptx_registers = declare_registers(&lowering);
    arrput(routine->code.ops,
           op_label(routine->code.labels++)); // so that no loop starts at the top
    if (!function->is_kernel)
        routine->parameters = copy_interface(&lowering, function->parameters, true);
    open_frames(&lowering);
    lower_body(&lowering);

    arrput(routine->code.ops, op_label(lowering.exit_label));
    routine->results = copy_interface(&lowering, function->results, false);
    arrput(routine->code.ops, op_jump(RETURN_LABEL, lowering.instruction->site));

    arrange(&routine->code);
    set_unset_registers(&lowering, ptx_registers);
    arrfree(lowering.first_word);
    hmfree(lowering.variables);
    hmfree(lowering.frames);
    return routine;
}
