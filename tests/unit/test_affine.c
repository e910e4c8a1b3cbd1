// The proof that threads divide an array, against running every thread of random kernels.
#include "ir/affine/affine.h"
#include "unit.h"

enum { TRIALS = 4000, MOST_ACCESSES = 3, MOST_STEPS = 64, LEAST_PROVEN = TRIALS / 8 };

// A kernel's first registers hold these. Each further one is the result of a step.
enum { THREAD_X, THREAD_Y, BLOCK_X, BLOCK_Y, ROUND, INPUTS };

// clang-format off
#define OPERATIONS(X) \
    X(ADD, "add.s32", a + b)        X(SUB, "sub.s32", a - b)     X(MUL, "mul.lo.s32", a * b) \
    X(DIV, "div.u32", a / b)        X(REM, "rem.u32", a % b)     X(SHL, "shl.b32", a << b) \
    X(SHR, "shr.u32", a >> b)       X(AND, "and.b32", a & b)     X(OR, "or.b32", a | b) \
    X(XOR, "xor.b32", a ^ b)        X(LEAST, "min.u32", MIN(a, b)) \
    X(MOST, "max.s32", (uint32_t)MAX((int32_t)a, (int32_t)b))
// clang-format on

#define X(name, ...) name,
typedef enum { OPERATIONS(X) ARITHMETIC_COUNT } Arithmetic;
#undef X

typedef struct {
    Arithmetic operation;
    uint32_t first, second;
    bool is_constant; // `second` is no register
} Calculation;

// if (tested < limit) array[index] = ...
typedef struct {
    uint32_t index, tested, limit, bytes;
} Store;

typedef struct {
    uint32_t counts[INPUTS];
    Calculation *steps; // stb_ds array
    Store *stores;      // likewise
} Sample;

// --- Random kernels

static uint32_t with_constant(Sample *sample, Arithmetic operation, uint32_t first, uint32_t value)
{
    arrput(sample->steps, ((Calculation){operation, first, value, true}));
    return INPUTS + (uint32_t)arrlen(sample->steps) - 1;
}

static uint32_t with_register(Sample *sample, Arithmetic operation, uint32_t first, uint32_t second)
{
    uint32_t result = with_constant(sample, operation, first, second);
    arrlast(sample->steps).is_constant = false;
    return result;
}

static uint32_t nearly(Random *random, uint32_t right)
{
    return random_one_in(random, 12) ? right + random_below(random, 3) - 1 : right;
}

// The inputs as the digits of one number, in any order. Now and then a digit overlaps the next.
static uint32_t number_threads(Sample *sample, Random *random)
{
    uint32_t first = random_below(random, INPUTS), stride = 1 + random_below(random, INPUTS - 1),
             number = first;
    for (uint32_t i = 1; i < INPUTS; i++) {
        uint32_t input = (first + i * stride) % INPUTS;
        number = with_register(
            sample, ADD, with_constant(sample, MUL, number, nearly(random, sample->counts[input])),
            input);
    }
    return number;
}

static uint32_t disguise(Sample *sample, Random *random, uint32_t index)
{
    uint32_t width = 1 + random_below(random, 16);
    if (random_one_in(random, 2)) {
        uint32_t row = with_constant(sample, DIV, index, width),
                 pitch = nearly(random, width + random_below(random, 3)),
                 start = with_constant(sample, MUL, row, pitch);
        return with_register(sample, ADD, start, with_constant(sample, REM, index, width));
    }
    Arithmetic operation = random_below(random, ARITHMETIC_COUNT);
    bool takes_any = operation != DIV && operation != REM && operation != SHL && operation != SHR;
    if (takes_any && random_one_in(random, 4))
        return with_register(sample, operation, index, random_below(random, index));
    return with_constant(sample, operation, index,
                         takes_any && random_one_in(random, 3) ? (1U << 2 * width % 32) - 1
                         : random_one_in(random, 4)            ? 2 * width - 1
                                                               : width);
}

static Sample random_sample(Random *random)
{
    Sample sample = {0};
    for (int input = 0; input < INPUTS; input++)
        sample.counts[input] = 1 + random_below(random, 4);
    sample.counts[THREAD_X] *= random_one_in(random, 2) ? 16 : 3;
    uint32_t index = number_threads(&sample, random);
    for (uint32_t left = random_below(random, 3); left; left--)
        index = disguise(&sample, random, index);
    uint32_t count = 1 + random_below(random, MOST_ACCESSES);
    index = with_constant(&sample, MUL, index, nearly(random, count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t own = with_constant(&sample, ADD, index, nearly(random, i));
        arrput(sample.stores,
               ((Store){own, random_below(random, own),
                        random_one_in(random, 3) ? 1 + random_below(random, 40) : UINT32_MAX,
                        random_one_in(random, 16) ? 8 : 4}));
    }
    return sample;
}

static char *as_ptx(const Sample *sample)
{
#define X(name, opcode, ...) opcode,
    static const char *const opcodes[] = {OPERATIONS(X)};
#undef X
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    fputs(".version 8.0\n.target sm_80\n.address_size 64\n"
          ".visible .entry sample(.param .u64 array) {\n"
          ".reg .pred p; .reg .b32 %r<100>; .reg .b64 base, place;\n"
          "ld.param.u64 base, [array]; mov.u32 %r0, %tid.x; mov.u32 %r1, %tid.y;\n"
          "mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ctaid.y; mov.u32 %r4, 0;\nagain:\n",
          out);
    FOR_EACH (step, sample->steps)
        fprintf(out, "%s %%r%td, %%r%u, %s%u;\n", opcodes[step->operation],
                INPUTS + step - sample->steps, step->first, step->is_constant ? "" : "%r",
                step->second);
    FOR_EACH (store, sample->stores)
        fprintf(out,
                "setp.le.u32 p, %%r%u, %u; mad.wide.s32 place, %%r%u, 4, base;\n"
                "@p st.global.b%u [place], 0;\n",
                store->tested, store->limit - 1, store->index, 8 * store->bytes);
    fprintf(out, "add.s32 %%r4, %%r4, 1; setp.lt.s32 p, %%r4, %u; @p bra again; ret; }\n",
            sample->counts[ROUND]);
    fclose(out);
    return text;
}

// --- The two judges

static bool is_proven(const Sample *sample)
{
    char *text = as_ptx(sample), *error = NULL;
    PtxModule *module = ptx_parse(text, strlen(text), &error);
    EXPECT(module);
    Ir *ir = ir_build(ptx_link(&module, 1), module->functions[0]);
    const uint32_t *counts = sample->counts;
    Launch launch = {.grid = {counts[BLOCK_X], counts[BLOCK_Y], 1},
                     .block = {counts[THREAD_X], counts[THREAD_Y], 1}};
    Addresses addresses;
    EXPECT(
        addresses_find(slice_of(ir), &(LaunchShape){&launch, {{.is_pointer = true}}}, &addresses));
    bool is_exclusive =
        accesses_are_exclusive(&addresses.algebra, addresses.accesses, arrlenu(addresses.accesses));
    addresses_free(&addresses);
    ir_free(ir);
    free(text);
    return is_exclusive;
}

static uint32_t calculate(const Calculation *step, const uint32_t *registers)
{
    uint32_t a = registers[step->first],
             b = step->is_constant ? step->second : registers[step->second];
#define X(name, opcode, result) step->operation == name ? (result):
    return OPERATIONS(X) 0;
#undef X
}

static bool has_race(const Sample *sample)
{
    HASH_MAP(int64_t, uint32_t) owners = NULL; // of each word: its thread, plus one
    uint32_t threads = 1, registers[INPUTS + MOST_STEPS];
    for (int input = 0; input < ROUND; input++)
        threads *= sample->counts[input];
    bool races = false;
    for (uint32_t run = 0; !races && run < threads * sample->counts[ROUND]; run++) {
        for (uint32_t input = 0, rest = run; input < INPUTS; rest /= sample->counts[input++])
            registers[input] = rest % sample->counts[input];
        FOR_EACH (step, sample->steps)
            registers[INPUTS + step - sample->steps] = calculate(step, registers);
        FOR_EACH (store, sample->stores) {
            for (int64_t i = 0; registers[store->tested] < store->limit && i < store->bytes / 4;
                 i++) {
                int64_t word = (int32_t)registers[store->index] + i;
                uint32_t thread = run % threads + 1;
                races |= (hmget(owners, word) ?: thread) != thread;
                hmput(owners, word, thread);
            }
        }
    }
    hmfree(owners);
    return races;
}

int main(void)
{
    Random random = {1};
    int proven = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Sample sample = random_sample(&random);
        bool is_exclusive = is_proven(&sample), is_wrong = is_exclusive && has_race(&sample);
        if (is_wrong)
            puts(as_ptx(&sample));
        EXPECT(!is_wrong);
        proven += is_exclusive;
        arrfree(sample.steps);
        arrfree(sample.stores);
    }
    printf("%d of %d kernels are proven free of races\n", proven, TRIALS);
    EXPECT(proven >= LEAST_PROVEN);
    return EXIT_SUCCESS;
}
