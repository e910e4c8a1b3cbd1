// Finds the sums and products of 32 bits whose wrapping would matter: those whose result, perhaps
// through further ones, is widened or made a float. PTX has one instruction for a signed sum and an
// unsigned one, so a hash, which wraps on purpose, is known by what it does.
#include "ir/passes.h"

enum {
    SMALLEST_MULTIPLIER = 1 << 12, // of a hash or a generator of random numbers, which is odd
    SMALLEST_MAGIC = 1 << 24,      // of a hash's increment, or the factor that replaces a division
    FEWEST_ROUNDS = 4,             // of a hash's loop that has been unrolled
    LONGEST_ROUND = 32,            // in instructions
    LARGEST_CYCLE = 32,            // in values
};

static const Instruction *setter_of(const Analyzer *analyzer, const Dependence *dependence)
{
    return &analyzer->ir->code[dependence->position];
}

static bool is_of_ints(const Opcode *opcode)
{
    TypeName type = opcode_type(opcode);
    return (type == TYPE_s32 || type == TYPE_u32 || type == TYPE_b32) &&
           !opcode_has(opcode, MOD_hi) && !opcode_has(opcode, MOD_wide) &&
           !opcode_has(opcode, MOD_sat) && !opcode_has(opcode, MOD_cc);
}

// The size of a constant operand; else 0.
static uint64_t magnitude(const Ir *ir, const Instruction *instruction, uint32_t index)
{
    Constant constant = constant_of(ir, ir_operand(instruction, index));
    return constant.is_known && !constant.variable ? (uint64_t)llabs((int32_t)constant.bits) : 0;
}

static bool is_shift_right(const Instruction *instruction, TypeName type)
{
    return instruction->opcode->operation == PTX_shr && opcode_type(instruction->opcode) == type;
}

static bool multiplies_by_reciprocal(const Ir *ir, const Instruction *instruction)
{
    return OPCODE_IS(instruction->opcode, PTX_mul, PTX_mad) &&
           opcode_type(instruction->opcode) == TYPE_s32 &&
           opcode_has(instruction->opcode, MOD_hi) &&
           magnitude(ir, instruction, 2) >= SMALLEST_MAGIC;
}

// NULL unless the operand is a register that something sets.
static const Instruction *operand_setter(const Analyzer *analyzer, const Instruction *instruction,
                                         uint32_t index)
{
    const PtxOperand *operand = ir_operand(instruction, index);
    if (operand->kind == PTX_REGISTER)
        FOR_DEPENDENCES (dependence, analyzer, operand->index)
            return setter_of(analyzer, dependence);
    return NULL;
}

// An optimized build divides an int by a constant with a product's high half and a shift, or with
// a shift after it has added the sign, so as to round towards zero.
static bool divides_by_constant(const Analyzer *analyzer, const Instruction *instruction)
{
    const Ir *ir = analyzer->ir;
    if (ir->kernel->module->debug)
        return false;
    const Instruction *source =
        is_shift_right(instruction, TYPE_s32) ? operand_setter(analyzer, instruction, 1) : NULL;
    if (!source || source->opcode->operation != PTX_add)
        return multiplies_by_reciprocal(ir, source ?: instruction);
    const Instruction *sign = operand_setter(analyzer, source, 2);
    return sign && is_shift_right(sign, TYPE_u32) &&
           magnitude(ir, sign, 2) + magnitude(ir, instruction, 2) == 32;
}

static bool passes_on(const Analyzer *analyzer, const Dependence *dependence)
{
    const Instruction *setter = setter_of(analyzer, dependence);
    bool computes =
        is_of_ints(setter->opcode) && OPCODE_IS(setter->opcode, PTX_add, PTX_sub, PTX_mul, PTX_mad,
                                                PTX_neg, PTX_shl, PTX_div, PTX_selp);
    return dependence->source != NO_VALUE &&
           (computes || dependence->is_copy || ir_accesses_memory(setter) ||
            divides_by_constant(analyzer, setter));
}

static uint64_t largest_of_two(const Ir *ir, const Instruction *instruction)
{
    return MAX(magnitude(ir, instruction, 1), magnitude(ir, instruction, 2));
}

// --- Hashes

// Looks only among the nearest values.
static bool depends_on(const Analyzer *analyzer, uint32_t value, uint32_t source)
{
    uint32_t nearest[LARGEST_CYCLE] = {value}, count = 1;
    for (uint32_t i = 0; i < count; i++)
        FOR_DEPENDENCES (dependence, analyzer, nearest[i]) {
            if (count == LARGEST_CYCLE)
                break;
            if (passes_on(analyzer, dependence))
                nearest[count++] = dependence->source;
            if (count > 1 && nearest[count - 1] == source)
                return true;
        }
    return false;
}

// Whether it begins a chain in which one line scales its own result by one factor again and again.
static bool begins_unrolled_rounds(const Analyzer *analyzer, const Instruction *first)
{
    const Ir *ir = analyzer->ir;
    const Instruction *latest = first, *end = ir->code + arrlen(ir->code);
    uint32_t rounds = 1;
    for (const Instruction *next = first + 1;
         next < end && next - latest <= LONGEST_ROUND && rounds < FEWEST_ROUNDS; next++) {
        const PtxOperand *scaled = ir_operand(next, 1);
        if (OPCODE_IS(next->opcode, PTX_mul, PTX_mad) && scaled->kind == PTX_REGISTER &&
            next->site->line == first->site->line &&
            largest_of_two(ir, next) == largest_of_two(ir, first) &&
            (scaled->index == latest->operands->index ||
             depends_on(analyzer, scaled->index, latest->operands->index))) {
            latest = next;
            rounds++;
        }
    }
    return rounds == FEWEST_ROUNDS && !ir->kernel->module->debug;
}

// It mixes bits, has a hash's constant, or scales its own earlier result, as h = 31 * h + c does.
static bool begins_hash(const Analyzer *analyzer, const Dependence *dependence)
{
    const Instruction *setter = setter_of(analyzer, dependence);
    PtxOperation operation = setter->opcode->operation;
    if (!is_of_ints(setter->opcode) || setter->effect != EFFECT_COMPUTE)
        return false;
    uint64_t constant = largest_of_two(analyzer->ir, setter);
    bool scales =
        operation == PTX_shl || ((operation == PTX_mul || operation == PTX_mad) && constant % 2);
    uint64_t increment = operation == PTX_add   ? constant
                         : operation == PTX_mad ? magnitude(analyzer->ir, setter, 3)
                                                : 0;
    return operation == PTX_xor || operation == PTX_shf || increment >= SMALLEST_MAGIC ||
           (scales &&
            (constant >= SMALLEST_MULTIPLIER || begins_unrolled_rounds(analyzer, setter))) ||
           (scales && analyzer->nests[dependence->position].in_loop &&
            ir_operand(setter, 1)->kind == PTX_REGISTER &&
            depends_on(analyzer, setter->operands[1].index, dependence->value));
}

// For each value. To free().
static bool *find_hashes(const Analyzer *analyzer, const uint8_t *taken)
{
    bool *is_hash = NEW_ARRAY(bool, analyzer->values + 1);
    const Dependence *first = analyzer->dependences + 1,
                     *end = analyzer->dependences + arrlen(analyzer->dependences);
    for (const Dependence *dependence = first; dependence < end; dependence++)
        is_hash[dependence->value] |= taken[dependence->value] && begins_hash(analyzer, dependence);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const Dependence *dependence = first; dependence < end; dependence++)
            if (taken[dependence->value] && !is_hash[dependence->value] &&
                passes_on(analyzer, dependence) && is_hash[dependence->source])
                has_changed = is_hash[dependence->value] = true;
    }
    return is_hash;
}

// --- Where values are taken

static Taken way_of_taking(const Analyzer *analyzer, const Instruction *instruction)
{
    const Opcode *opcode = instruction->opcode;
    TypeName from = opcode_type(opcode);
    PtxType to = TYPES[opcode->types[0]].type;
    uint32_t uses = uses_of(analyzer, ir_result(instruction));
    bool is_conversion = opcode->operation == PTX_cvt && !opcode_has(opcode, MOD_sat);
    if ((from != TYPE_s32 && from != TYPE_u32) || !(uses & USE_ANY))
        return 0;
    if (is_conversion && to.class == 'f')
        return from == TYPE_s32 ? TAKEN_AS_NUMBER : 0;
    if (is_conversion ? to.bytes < 8
                      : !opcode_has(opcode, MOD_wide) ||
                            largest_of_two(analyzer->ir, instruction) >= SMALLEST_MAGIC)
        return 0;
    bool is_number =
        from == TYPE_s32 && (!(uses & USE_ADDRESSES) || uses & (USE_STORED | USE_DECIDES));
    return (is_number ? TAKEN_AS_NUMBER : 0) | (uses & USE_ADDRESSES ? TAKEN_AS_OFFSET : 0);
}

static void take(uint8_t *taken, uint32_t **pending, uint32_t value, uint8_t ways)
{
    if (ways & ~taken[value]) {
        taken[value] |= ways;
        arrput(*pending, value);
    }
}

// The ways in which each value may be taken. To free().
static uint8_t *find_taken(const Analyzer *analyzer)
{
    uint8_t *taken = NEW_ARRAY(uint8_t, analyzer->values + 1);
    uint32_t *pending = NULL;
    FOR_EACH (instruction, analyzer->ir->code) {
        instruction->takes = way_of_taking(analyzer, instruction);
        for (uint32_t i = 1; i < MIN(instruction->operand_count, 3); i++)
            if (instruction->operands[i].kind == PTX_REGISTER)
                take(taken, &pending, instruction->operands[i].index, instruction->takes);
    }
    while (arrlen(pending)) {
        uint32_t value = arrpop(pending);
        FOR_DEPENDENCES (dependence, analyzer, value)
            if (passes_on(analyzer, dependence))
                take(taken, &pending, dependence->source, taken[value]);
    }
    arrfree(pending);
    return taken;
}

// In a -G build, the code with no line is that of math functions.
static bool is_users(const Ir *ir, const Site *site)
{
    return site->file ? !source_is_library(site->file) : !ir->kernel->module->debug;
}

// An optimized build shifts where the source multiplies by a power of two.
static bool may_be_product(const Ir *ir, const Instruction *instruction)
{
    return instruction->opcode->operation == PTX_shl && !ir->kernel->module->debug &&
           magnitude(ir, instruction, 2) - 1 < 30;
}

void find_wrapping(Analyzer *analyzer)
{
    uint8_t *taken = find_taken(analyzer);
    bool *is_hash = find_hashes(analyzer, taken);
    FOR_EACH (instruction, analyzer->ir->code) {
        const PtxOperand *result = ir_operand(instruction, 0);
        if (divides_by_constant(analyzer, instruction)) // its steps do not follow true values
            instruction->takes =
                taken[result->index] & TAKEN_AS_NUMBER ? TAKEN_AS_NUMBER | TAKEN_AS_DIVIDEND : 0;
        if ((OPCODE_IS(instruction->opcode, PTX_add, PTX_mul, PTX_mad) ||
             may_be_product(analyzer->ir, instruction)) &&
            is_of_ints(instruction->opcode) && result->kind == PTX_REGISTER &&
            taken[result->index] && is_users(analyzer->ir, instruction->site) &&
            !exempt(EXEMPT_HASH, is_hash[result->index]))
            instruction->may_be_taken = taken[result->index];
    }
    free(taken);
    free(is_hash);
}
