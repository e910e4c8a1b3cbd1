// Marks the results of math functions, so that a NaN or an infinity can be blamed on the function
// and its arguments. Inside, such a result is often a constant, which looks as if it were meant.
#include "ir/passes.h"

enum { LONGEST_ENDING = 8 }; // in instructions

// Those that can make a NaN or an infinity of finite numbers.
static const char *const FUNCTIONS[] = {
    "acos",  "acosh", "asin", "atanh",  "cosh",   "erfcinv",    "erfinv", "exp",       "exp10",
    "exp2",  "expm1", "fmod", "lgamma", "log",    "log10",      "log1p",  "log2",      "pow",
    "rcbrt", "rsqrt", "sinh", "sqrt",   "tgamma", "normcdfinv", "hypot",  "remainder",
};

// Its name in C, such as "logf" for __nv_fast_logf; NULL if it is none of them.
static const char *math_name(const char *symbol)
{
    static const char *const prefixes[] = {"__nv_", "__", "fast_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        symbol += starts_with(symbol, prefixes[i]) ? strlen(prefixes[i]) : 0;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        const char *rest = starts_with(symbol, FUNCTIONS[i]) ? symbol + strlen(FUNCTIONS[i]) : "?";
        if (!*rest || strcmp(rest, "f") == 0)
            return symbol;
    }
    return NULL;
}

static void append_math(Ir *ir, const char *name, const Site *call, PtxOperand result,
                        const PtxOperand arguments[2], PtxOperand value)
{
    Site site = {.function = name, .caller = call};
    bool is_double = ir->registers[result.index].bytes == 8;
    arrput(ir->code, IR_INSTRUCTION(ir, opcode_named(is_double ? "(math).f64" : "(math).f32"),
                                    must_copy(&site, sizeof site), result, arguments[0],
                                    arguments[1], value));
}

void mark_math_call(Ir *ir, const Instruction *call, const PtxFunction *function)
{
    const PtxOperand *results = &call->operands[0], *arguments = &call->operands[1];
    const char *name = function->site->file ? NULL : math_name(function->name);
    if (!name || results->count != 1 || !arguments->count || arguments->count > 2)
        return;
    PtxOperand passed[] = {arguments->items[0], arguments->items[arguments->count - 1],
                           results->items[0]};
    uint64_t bytes = passed[0].variable->size;
    if ((bytes != 4 && bytes != 8) || passed[1].variable->size != bytes ||
        passed[2].variable->size != bytes)
        return;
    PtxOperand values[COUNT_OF(passed) + 1];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = ir_new_register(ir, (PtxType){'b', (uint8_t)bytes});
    for (size_t i = 0; i < COUNT_OF(passed); i++)
        arrput(ir->code,
               IR_INSTRUCTION(ir, opcode_named(bytes == 8 ? "ld.param.b64" : "ld.param.b32"),
                              call->site, values[i], ir_place(ir, passed[i], 0)));
    append_math(ir, name, call->site, values[3], values, values[2]);
    arrput(ir->code, IR_INSTRUCTION(ir, opcode_named(bytes == 8 ? "st.param.b64" : "st.param.b32"),
                                    call->site, ir_place(ir, passed[2], 0), values[3]));
}

// --- Functions that the compiler has inlined, which leave no name behind

// Looks through the move that an optimized build puts just before.
static bool is_infinity(const Ir *ir, const Instruction *user, uint32_t index, bool is_negative)
{
    const PtxOperand *operand = ir_operand(user, index);
    if (operand->kind == PTX_REGISTER && user > ir->code && user[-1].opcode->operation == PTX_mov &&
        user[-1].operands->kind == PTX_REGISTER && user[-1].operands->index == operand->index)
        operand = ir_operand(user - 1, 1);
    uint64_t bits = (uint64_t)operand->integer;
    return (operand->kind == PTX_FLOAT32 &&
            (uint32_t)bits == (is_negative ? 0xff800000 : 0x7f800000)) ||
           (operand->kind == PTX_FLOAT64 && bits == (is_negative ? 0xfffULL : 0x7ffULL) << 52);
}

// libdevice's log ends with x * inf + inf for an x outside its domain, and then chooses -inf for 0.
static const Instruction *ending_of_log(const Ir *ir, const Instruction *last)
{
    if (last->opcode->operation != PTX_selp ||
        !(is_infinity(ir, last, 1, true) || is_infinity(ir, last, 2, true)))
        return NULL;
    const Instruction *first = last - MIN(last - ir->code, LONGEST_ENDING);
    for (; last > first && last->opcode->operation != PTX_math; last--)
        if (last->opcode->operation == PTX_fma && is_infinity(ir, last, 2, false) &&
            is_infinity(ir, last, 3, false))
            return last;
    return NULL;
}

// Its exp of a double overflows by x + inf. Nobody else computes either.
void mark_inlined_math(Ir *ir)
{
    const Instruction *last = &arrlast(ir->code);
    bool is_exp = last->opcode->operation == PTX_add && is_infinity(ir, last, 2, false);
    const Instruction *takes_x = is_exp ? last : ending_of_log(ir, last);
    if (!takes_x || last->guard || last->operands->kind != PTX_REGISTER)
        return;
    PtxOperand x = takes_x->operands[1];
    append_math(ir, is_exp ? "exp" : "log", last->site, last->operands[0], (PtxOperand[]){x, x},
                last->operands[0]);
}
