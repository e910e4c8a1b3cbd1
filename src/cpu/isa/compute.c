// Includes the .def tables twice: once to define each row's handler, and once to list the rows.
#include "cpu/isa/compute.h"

#include "cpu/check/not_finite.h"
#include "cpu/isa/vector.h"

#include <pmmintrin.h>
#include <stdio.h>

#define IS_FLOAT(Type) _Generic((Type)0, f32 : true, f64 : true, default : false)
#define WORDS_IN(Type) (sizeof(Type) > sizeof(Word) ? 2 : 1)

static inline u64 two_words(const Words *const *in, uint32_t lane)
{
    return join_words(in[0]->lane[lane], in[1]->lane[lane]);
}

// One lane of the operand that begins at `in`, and a result as bits.
#define OPERAND(Type, in)                              \
    _Generic((Type)0, f32                              \
             : BIT_CAST(f32, (in)[0]->lane[lane]), f64 \
             : BIT_CAST(f64, two_words(in, lane)), u64 \
             : two_words(in, lane), s64                \
             : (s64)two_words(in, lane), default       \
             : (Type)(in)[0]->lane[lane])
#define BITS_OF(value)                              \
    _Generic(value, f32                             \
             : BIT_CAST(u32, (f32)(value)), f64     \
             : BIT_CAST(u64, (f64)(value)), default \
             : (value))

ALWAYS_INLINE const Op *deliver(Warp *warp, const Op *op, const Words *results, int count)
{
    for (int i = 0; i < count; i++)
        warp_set(warp, op->out[i], &results[i]);
    return op + 1;
}

// For results that may not be finite, which are judged while their operands are still there.
__attribute__((noinline)) static const Op *deliver_floats(Warp *warp, const Op *op)
{
    Words *floats = &warp->results[0];
    if (op->computation->result.is_float && op->outputs == 1)
        FOR_LANES (lane)
            floats->lane[lane] = canonical_bits(BIT_CAST(f32, floats->lane[lane]));
    not_finite_judge_results(warp, op);
    return deliver(warp, op, warp->results, op->outputs);
}

// Errs only by saying no. The high word of a double that is not finite is such a float too.
ALWAYS_INLINE bool are_surely_finite(const Words *words)
{
    typedef f32 Floats __attribute__((vector_size(sizeof(Part))));
    Floats sum = (Floats)words->part[0];
    for (uint32_t i = 1; i < PARTS; i++)
        sum += (Floats)words->part[i];
    return !IS_NAN((Part)(sum * 0));
}

ALWAYS_INLINE bool may_be_not_finite(const Words *narrow, Format format)
{
    Part beyond = {0};
    FOR_PARTS (i)
        beyond |= format_largest(format) - (narrow->part[i] & format_nan(format));
    return SIGNS_OF(beyond);
}

ALWAYS_INLINE const Op *deliver_checked(Warp *warp, const Op *op, const Words *results, int count,
                                        bool is_doubtful)
{
    if (LIKELY(!is_doubtful))
        return deliver(warp, op, results, count);
    for (int i = 0; i < count; i++)
        words_copy(&warp->results[i], &results[i]);
    return deliver_floats(warp, op);
}

#define TAKE_INPUTS                        \
    const Words *in[MAX_INPUTS + 1] = {0}; \
    _Pragma("GCC unroll 8") for (int i = 0; i < MAX_INPUTS; i++) in[i] = &warp->slots[op->in[i]];

#define HANDLER(name, Result, operands, expression, narrows)                                    \
    static const Op *compute_##name(Warp *warp, const Op *op)                                   \
    {                                                                                           \
        TAKE_INPUTS                                                                             \
        Words own[2];                                                                           \
        FOR_LANES (lane) {                                                                      \
            operands Result result = (Result)(expression);                                      \
            own[0].lane[lane] = (Word)BITS_OF(result);                                          \
            if (WORDS_IN(Result) == 2)                                                          \
                own[1].lane[lane] = (Word)((u64)BITS_OF(result) >> 32);                         \
        }                                                                                       \
        return deliver_checked(                                                                 \
            warp, op, own, WORDS_IN(Result),                                                    \
            (narrows) || (IS_FLOAT(Result) && !are_surely_finite(&own[WORDS_IN(Result) - 1]))); \
    }

#define HALVES(name, R, low, high)                                                             \
    static const Op *compute_##name(Warp *warp, const Op *op)                                  \
    {                                                                                          \
        TAKE_INPUTS                                                                            \
        Words own[2];                                                                          \
        FOR_LANES (lane) {                                                                     \
            UNUSED u32 a0 = in[0]->lane[lane], a1 = in[1]->lane[lane], b0 = in[2]->lane[lane], \
                       b1 = in[3]->lane[lane], c = in[4]->lane[lane];                          \
            own[0].lane[lane] = (low);                                                         \
            own[1].lane[lane] = (high);                                                        \
        }                                                                                      \
        return deliver(warp, op, own, WORDS_IN(R));                                            \
    }

#define BY_PARTS(name, R, low, high)                                                            \
    static const Op *compute_##name(Warp *warp, const Op *op)                                   \
    {                                                                                           \
        TAKE_INPUTS                                                                             \
        Words own[2];                                                                           \
        FOR_PARTS (part) {                                                                      \
            UNUSED Part w0 = in[0]->part[part], w1 = in[1]->part[part], w2 = in[2]->part[part], \
                        w3 = in[3]->part[part], w4 = in[4]->part[part], w5 = in[5]->part[part]; \
            own[0].part[part] = (low);                                                          \
            own[1].part[part] = (high);                                                         \
        }                                                                                       \
        return deliver(warp, op, own, WORDS_IN(R));                                             \
    }

#define CONVERTS_PARTS(name, function, is_doubtful)                        \
    static const Op *compute_##name(Warp *warp, const Op *op)              \
    {                                                                      \
        Words own[1];                                                      \
        FOR_PARTS (part)                                                   \
            own->part[part] = function(warp->slots[op->in[0]].part[part]); \
        return deliver_checked(warp, op, own, 1, is_doubtful);             \
    }

// The compiler would keep the lanes in order, which takes several times the shuffles.
#define ON_DOUBLES(name, expression)                                                           \
    static const Op *compute_##name(Warp *warp, const Op *op)                                  \
    {                                                                                          \
        TAKE_INPUTS                                                                            \
        Words own[2];                                                                          \
        FOR_PARTS (part) {                                                                     \
            union {                                                                            \
                WidePart parts[2];                                                             \
                f64 lanes[PART_LANES];                                                         \
            } numbers[4];                                                                      \
            for (int i = 0; i < 3; i++)                                                        \
                part_join(numbers[i].parts, in[2 * i]->part[part], in[2 * i + 1]->part[part]); \
            _Pragma("GCC unroll 1") for (int lane = 0; lane < PART_LANES; lane++)              \
            {                                                                                  \
                UNUSED f64 a = numbers[0].lanes[lane], b = numbers[1].lanes[lane],             \
                           c = numbers[2].lanes[lane];                                         \
                numbers[3].lanes[lane] = (expression);                                         \
            }                                                                                  \
            part_split(numbers[3].parts, &own[0].part[part], &own[1].part[part]);              \
        }                                                                                      \
        return deliver_checked(warp, op, own, 2, !are_surely_finite(&own[1]));                 \
    }

#define TAKE1(A) A a = OPERAND(A, in);
#define TAKE2(A, B) TAKE1(A) B b = OPERAND(B, in + WORDS_IN(A));
#define TAKE3(A, B, C) TAKE2(A, B) C c = OPERAND(C, in + WORDS_IN(A) + WORDS_IN(B));
#define TAKE4(A, B, C, D) \
    TAKE3(A, B, C) D d = OPERAND(D, in + WORDS_IN(A) + WORDS_IN(B) + WORDS_IN(C));

#define OP1(name, forms, flow, R, A, expression) HANDLER(name, R, TAKE1(A), expression, false)
#define OP2(name, forms, flow, R, A, B, expression) HANDLER(name, R, TAKE2(A, B), expression, false)
#define OP3(name, forms, flow, R, A, B, C, expression) \
    HANDLER(name, R, TAKE3(A, B, C), expression, false)
#define OP4(name, forms, flow, R, A, B, C, D, expression) \
    HANDLER(name, R, TAKE4(A, B, C, D), expression, false)
#define HALVES2(name, forms, flow, R, A, B, low, high) HALVES(name, R, low, high)
#define HALVES3(name, forms, flow, R, A, B, C, low, high) HALVES(name, R, low, high)
#define PARTS2(name, forms, flow, R, A, B, low, high) BY_PARTS(name, R, low, high)
#define PARTS3(name, forms, flow, R, A, B, C, low, high) BY_PARTS(name, R, low, high)
#define ARITHMETIC1_f32(name, forms, expression) OP1(name, forms, ALL, f32, f32, expression)
#define ARITHMETIC2_f32(name, forms, expression) OP2(name, forms, ALL, f32, f32, f32, expression)
#define ARITHMETIC3_f32(name, forms, expression) \
    OP3(name, forms, ALL, f32, f32, f32, f32, expression)
#define ARITHMETIC1_f64(name, forms, expression) ON_DOUBLES(name, expression)
#define ARITHMETIC2_f64(name, forms, expression) ON_DOUBLES(name, expression)
#define ARITHMETIC3_f64(name, forms, expression) ON_DOUBLES(name, expression)
#define NARROWING(name, forms, N, F, expression) \
    HANDLER(name, u32, TAKE1(F), expression, may_be_not_finite(own, FORMAT_##N))
#define WIDENING_PARTS(name, forms, function) \
    CONVERTS_PARTS(name, function, !are_surely_finite(own))
#define NARROWING_PARTS(name, forms, N, function) \
    CONVERTS_PARTS(name, function, may_be_not_finite(own, FORMAT_##N))
#include "cpu/isa/float.def"
#include "cpu/isa/integer.def"
#undef ARITHMETIC1_f64
#undef ARITHMETIC2_f64
#undef ARITHMETIC3_f64
#undef PARTS2
#undef PARTS3
#undef HALVES2
#undef HALVES3
#undef NARROWING
#undef NARROWING_PARTS
#undef WIDENING_PARTS
#undef OP1
#undef OP2
#undef OP3
#undef OP4

#define TYPE(T)                \
    {                          \
        sizeof(T), IS_FLOAT(T) \
    }
#define ROW(name, forms, flow, R, ...) \
    {forms, compute_##name, FLOW_##flow, TYPE(R), {__VA_ARGS__}, .operation = PTX_unknown},
#define OP1(name, forms, flow, R, A, expression) ROW(name, forms, flow, R, TYPE(A))
#define OP2(name, forms, flow, R, A, B, expression) ROW(name, forms, flow, R, TYPE(A), TYPE(B))
#define OP3(name, forms, flow, R, A, B, C, expression) \
    ROW(name, forms, flow, R, TYPE(A), TYPE(B), TYPE(C))
#define OP4(name, forms, flow, R, A, B, C, D, expression) \
    ROW(name, forms, flow, R, TYPE(A), TYPE(B), TYPE(C), TYPE(D))
#define HALVES2(name, forms, flow, R, A, B, low, high) OP2(name, forms, flow, R, A, B, )
#define HALVES3(name, forms, flow, R, A, B, C, low, high) OP3(name, forms, flow, R, A, B, C, )
#define PARTS2 HALVES2
#define PARTS3 HALVES3
#define ARITHMETIC1_f64(name, forms, expression) OP1(name, forms, ALL, f64, f64, )
#define ARITHMETIC2_f64(name, forms, expression) OP2(name, forms, ALL, f64, f64, f64, )
#define ARITHMETIC3_f64(name, forms, expression) OP3(name, forms, ALL, f64, f64, f64, f64, )
#define NARROWING(name, forms, N, F, expression) \
    {forms, compute_##name, FLOW_ALL, TYPE(u32), {TYPE(F)}, .narrows_to = TYPE_##N},
#define WIDENING_PARTS(name, forms, function) OP1(name, forms, ALL, f32, u16, )
#define NARROWING_PARTS(name, forms, N, function) NARROWING(name, forms, N, f32, )
static Computation computations[] = {
#include "cpu/isa/float.def"
#include "cpu/isa/integer.def"
};

// A row's forms are opcodes, separated by spaces. Returns the key of the next, and moves past it.
static uint64_t next_form(const char *prefix, const char **forms, PtxOperation *operation)
{
    size_t length = strcspn(*forms, " ");
    char text[64];
    snprintf(text, sizeof text, "%s%.*s", prefix, (int)length, *forms);
    *forms += length + strspn(*forms + length, " ");
    Opcode opcode = opcode_parse(text);
    *operation = opcode.operation;
    return opcode_key(&opcode);
}

const Computation *computation_of(const Opcode *opcode)
{
    static HASH_MAP(uint64_t, const Computation *) rows;

    if (!rows)
        for (Computation *row = computations; row < computations + COUNT_OF(computations); row++)
            for (const char *forms = row->forms; *forms;) {
                uint64_t key = next_form("", &forms, &row->operation);
                hmput(rows, key, row);
            }
    return hmget(rows, opcode_key(opcode));
}

uint32_t rounding_begin(uint32_t mode)
{
    static const uint32_t directions[] = {
        [ROUND_NEAREST] = _MM_ROUND_NEAREST,
        [ROUND_ZERO] = _MM_ROUND_TOWARD_ZERO,
        [ROUND_DOWN] = _MM_ROUND_DOWN,
        [ROUND_UP] = _MM_ROUND_UP,
    };
    uint32_t control = _mm_getcsr();
    if (mode)
        _mm_setcsr(control | directions[mode % ROUND_AND_FLUSH] |
                   (mode & ROUND_AND_FLUSH ? _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON : 0));
    return control;
}

void rounding_end(uint32_t control)
{
    _mm_setcsr(control);
}

const Op *run_rounded(Warp *warp, const Op *op)
{
    uint32_t control = rounding_begin(op->mode);
    op->computation->run(warp, op);
    rounding_end(control);
    return op + 1;
}

// --- Atomics

static u32 combine_narrow(Modifier how, u32 old, u32 operand, Format format)
{
    f64 a = widen(old, format), b = widen(operand, format);
    return narrow(how == MOD_add   ? a + b
                  : how == MOD_min ? FLOAT_MIN(u64, a, b)
                                   : FLOAT_MAX(u64, a, b),
                  format, false);
}

static u32 combine_pairs(Modifier how, u32 old, u32 operand, Format format)
{
    return combine_narrow(how, old, operand, format) |
           combine_narrow(how, old >> 16, operand >> 16, format) << 16;
}

static u32 add_floats(u32 a, u32 b)
{
    f32 sum = flush_subnormal(BIT_CAST(f32, a)) + flush_subnormal(BIT_CAST(f32, b));
    return canonical_bits(flush_subnormal(sum));
}

// clang-format off
#define ATOMICS(X) \
    X(exchange,     "exch.b32 exch.b64 exch.b128", u64, b) \
    X(and,          "and.b32 and.b64", u64, old & b) \
    X(or,           "or.b32 or.b64", u64, old | b) \
    X(xor,          "xor.b32 xor.b64", u64, old ^ b) \
    X(increment,    "inc.u32", u32, old >= b ? 0 : old + 1) \
    X(decrement,    "dec.u32", u32, old == 0 || old > b ? b : old - 1) \
    X(min_unsigned, "min.u32 min.u64", u64, MIN(old, b)) \
    X(max_unsigned, "max.u32 max.u64", u64, MAX(old, b)) \
    X(min_s32,      "min.s32", s32, MIN(old, b)) \
    X(max_s32,      "max.s32", s32, MAX(old, b)) \
    X(min_s64,      "min.s64", s64, MIN(old, b)) \
    X(max_s64,      "max.s64", s64, MAX(old, b)) \
    X(add_f32,      "add.f32", u32, add_floats(old, b)) \
    X(add_f32_kept, "add.noftz.f32", u32, canonical_bits(BIT_CAST(f32, old) + BIT_CAST(f32, b))) \
    X(add_f64,      "add.f64", u64, BIT_CAST(u64, BIT_CAST(f64, old) + BIT_CAST(f64, b))) \
    NARROW_ATOMICS(X, add, f16) NARROW_ATOMICS(X, min, f16) NARROW_ATOMICS(X, max, f16) \
    NARROW_ATOMICS(X, add, bf16) NARROW_ATOMICS(X, min, bf16) NARROW_ATOMICS(X, max, bf16)
#define NARROW_ATOMICS(X, how, N) \
    X(how##_##N,     #how ".noftz." #N, u32, combine_narrow(MOD_##how, old, b, FORMAT_##N)) \
    X(how##_##N##x2, #how ".noftz." #N "x2", u32, combine_pairs(MOD_##how, old, b, FORMAT_##N))
// clang-format on

#define X(name, forms, Type, expression)                              \
    static u64 update_##name(u64 cell, u64 operand, UNUSED u64 third) \
    {                                                                 \
        UNUSED Type old = (Type)cell, b = (Type)operand;              \
        return (u64)(expression);                                     \
    }
ATOMICS(X)
#undef X

u64 atomic_add(u64 old, u64 b, UNUSED u64 c)
{
    return old + b;
}

u64 atomic_compare_and_swap(u64 old, u64 b, u64 c)
{
    return old == b ? c : old;
}

AtomicFunction *atomic_function_of(Opcode opcode)
{
#define X(name, forms, Type, expression) {forms, update_##name},
    static const struct {
        const char *forms;
        AtomicFunction *update;
    } atomics[] = {{"cas.b16 cas.b32 cas.b64 cas.b128", atomic_compare_and_swap},
                   {"add.u32 add.s32 add.u64 add.s64", atomic_add},
                   ATOMICS(X)};
#undef X
    static HASH_MAP(uint64_t, AtomicFunction *) rows;

    opcode.operation = PTX_atom;
    if (!rows)
        for (size_t i = 0; i < COUNT_OF(atomics); i++)
            for (const char *forms = atomics[i].forms; *forms;) {
                uint64_t key = next_form("atom.", &forms, &opcode.operation);
                hmput(rows, key, atomics[i].update);
            }
    return hmget(rows, opcode_key(&opcode));
}
