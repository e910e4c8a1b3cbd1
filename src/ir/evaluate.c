// Works out the integer and address arithmetic on which an unoptimized build's branches and frame
// accesses depend. Anything else is unknown.
#include "ir/passes.h"

static const Constant UNKNOWN = {0};

static Constant number(uint64_t bits)
{
    return (Constant){true, NULL, bits};
}

Constant constant_as(Constant constant, TypeName type)
{
    uint32_t spare = 64 - MIN(TYPES[type].bits, 64);
    if (!constant.is_known || !type || TYPES[type].bits > 64 || (constant.variable && spare))
        return UNKNOWN;
    if (type == TYPE_pred)
        return number(constant.bits != 0);
    constant.bits = TYPES[type].type.class == 's'
                        ? (uint64_t)((int64_t)(constant.bits << spare) >> spare)
                        : constant.bits << spare >> spare;
    return constant;
}

Constant constant_of(const Ir *ir, const PtxOperand *operand)
{
    Constant constant = UNKNOWN;
    if (operand->kind == PTX_REGISTER && !operand->selector)
        constant = ir->constants[operand->index];
    else if (operand->kind == PTX_ADDRESS && operand->count == 1)
        constant = constant_of(ir, operand->items);
    else if (operand->kind == PTX_INTEGER || operand->kind == PTX_VARIABLE)
        constant = (Constant){true, operand->kind == PTX_VARIABLE ? operand->variable : NULL, 0};
    else if (operand->kind == PTX_FLOAT32 || operand->kind == PTX_FLOAT64) // only zero is of use
        constant.is_known = !operand->integer;
    constant.bits += (uint64_t)operand->integer;
    constant.bits = operand->negated ? !constant.bits : constant.bits;
    return constant;
}

static Constant compare(const Opcode *opcode, Constant a, Constant b)
{
    bool is_signed = TYPES[opcode_type(opcode)].type.class == 's';
    bool is_less = is_signed ? (int64_t)a.bits < (int64_t)b.bits : a.bits < b.bits;
    bool is_equal = a.bits == b.bits && !a.variable;
    if (b.variable || (a.variable && b.bits)) // an address is only known not to be null
        return UNKNOWN;
    if (opcode_has(opcode, MOD_eq) || opcode_has(opcode, MOD_ne))
        return number(is_equal == opcode_has(opcode, MOD_eq));
    if (!a.variable && (opcode_has(opcode, MOD_lt) || opcode_has(opcode, MOD_ge)))
        return number(is_less == opcode_has(opcode, MOD_lt));
    if (!a.variable && (opcode_has(opcode, MOD_le) || opcode_has(opcode, MOD_gt)))
        return number((is_less || is_equal) == opcode_has(opcode, MOD_le));
    return UNKNOWN;
}

// Compilers use `or` to add a small offset to an aligned frame.
static Constant move_address(PtxOperation operation, Constant a, Constant b)
{
    bool adds = operation == PTX_add || (operation == PTX_or && a.variable && !(a.bits & b.bits) &&
                                         b.bits < a.variable->align);
    return adds && !(a.variable && b.variable)
               ? (Constant){true, a.variable ?: b.variable, a.bits + b.bits}
               : UNKNOWN;
}

static Constant divide(const Opcode *opcode, uint64_t a, uint64_t b, bool is_signed)
{
    if (!b || (is_signed && (int64_t)b == -1))
        return UNKNOWN;
    uint64_t quotient = is_signed ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
    return number(opcode->operation == PTX_div ? quotient : a - quotient * b);
}

// The operands have been extended to 64 bits.
static Constant multiply(const Opcode *opcode, uint64_t a, uint64_t b, bool is_signed)
{
    unsigned __int128 product = is_signed ? (unsigned __int128)((__int128)(int64_t)a * (int64_t)b)
                                          : (unsigned __int128)a * b;
    return number(
        (uint64_t)(product >> (opcode_has(opcode, MOD_hi) ? TYPES[opcode_type(opcode)].bits : 0)));
}

static Constant combine(const Opcode *opcode, uint64_t a, uint64_t b)
{
    bool is_signed = TYPES[opcode_type(opcode)].type.class == 's';
    switch (opcode->operation) {
    case PTX_add:
        return number(a + b);
    case PTX_sub:
        return number(a - b);
    case PTX_mul:
    case PTX_mad:
        return multiply(opcode, a, b, is_signed);
    case PTX_div:
    case PTX_rem:
        return divide(opcode, a, b, is_signed);
    case PTX_min:
    case PTX_max:
        return opcode_has(opcode, MOD_relu)
                   ? UNKNOWN
                   : number((is_signed ? (int64_t)a < (int64_t)b : a < b) ==
                                    (opcode->operation == PTX_min)
                                ? a
                                : b);
    case PTX_and:
        return number(a & b);
    case PTX_or:
        return number(a | b);
    case PTX_xor:
        return number(a ^ b);
    case PTX_shl:
        return b < 64 ? number(a << b) : UNKNOWN;
    case PTX_shr:
        return b < 64 ? number(is_signed ? (uint64_t)((int64_t)a >> b) : a >> b) : UNKNOWN;
    default:
        return UNKNOWN;
    }
}

static Constant evaluate_unary(const Opcode *opcode, Constant a)
{
    TypeName type = opcode->types[0];
    if (opcode->operation == PTX_cvta)
        return a.variable && a.variable->space == opcode->space ? a : UNKNOWN;
    if (opcode->operation == PTX_cvt)
        return constant_as(a, type);
    uint64_t bits = opcode->operation == PTX_neg ? -a.bits : type == TYPE_pred ? !a.bits : ~a.bits;
    return a.variable ? UNKNOWN : constant_as(number(bits), type);
}

static bool is_scalar_integer(TypeName type)
{
    return TYPES[type].type.class != 'f' && TYPES[type].element == type;
}

// One operand may decide a combination of predicates.
static bool settles(const Opcode *opcode, Constant operand)
{
    return opcode_type(opcode) == TYPE_pred && operand.is_known &&
           opcode->operation == (operand.bits ? PTX_or : PTX_and);
}

Constant evaluate(const Ir *ir, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    TypeName type = opcode_type(opcode);
    Constant a = constant_as(constant_of(ir, ir_operand(instruction, 1)), type),
             b = constant_of(ir, ir_operand(instruction, 2));
    b = constant_as(b, OPCODE_IS(opcode, PTX_shl, PTX_shr) ? TYPE_u32 : type);
    if (opcode->operation == PTX_mov)
        return a.bits && !is_scalar_integer(type) ? UNKNOWN : a;
    if (!is_scalar_integer(type) || !is_scalar_integer(opcode->types[0]) ||
        opcode_has(opcode, MOD_sat) || opcode_has(opcode, MOD_unknown))
        return UNKNOWN;
    if (opcode->operation == PTX_selp) {
        Constant choice = constant_of(ir, ir_operand(instruction, 3));
        return !choice.is_known ? UNKNOWN : choice.bits ? a : b;
    }
    if (settles(opcode, a) || settles(opcode, b))
        return settles(opcode, a) ? a : b;
    Constant addend =
        opcode->operation == PTX_mad ? constant_of(ir, ir_operand(instruction, 3)) : number(0);
    if (!a.is_known || !addend.is_known || addend.variable ||
        instruction->operand_count > 3U + (opcode->operation == PTX_mad))
        return UNKNOWN;
    if (OPCODE_IS(opcode, PTX_cvta, PTX_cvt, PTX_not, PTX_neg))
        return evaluate_unary(opcode, a);
    if (!b.is_known)
        return UNKNOWN;
    if (opcode->operation == PTX_setp)
        return compare(opcode, a, b);
    if (a.variable || b.variable)
        return move_address(opcode->operation, a, b);
    Constant result = combine(opcode, a.bits, b.bits);
    result.bits += addend.bits;
    return constant_as(result, opcode_has(opcode, MOD_wide) ? TYPE_u64 : type);
}
