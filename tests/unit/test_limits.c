// The limits on PTX that docs/support.md states: what is at one is read, and one more is refused.
#include "ptx/ptx.h"
#include "unit.h"

#include <sys/mman.h>

// A shape is PTX in which what stands between backticks is repeated.
static char *text_of(const char *shape, int count)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs(".version 8.0\n.target sm_80, debug\n", out);
    for (bool repeats = false; *shape; repeats = !repeats) {
        size_t length = strcspn(shape, "`");
        for (int i = 0; i < (repeats ? count : 1); i++)
            fwrite(shape, 1, length, out);
        shape += length + (shape[length] == '`');
    }
    fclose(out);
    return text;
}

// With no `refusal`, it must be read.
static const PtxModule *parse(const char *shape, int count, const char *refusal)
{
    char *text = text_of(shape, count), *error = NULL;
    const PtxModule *module = ptx_parse(text, strlen(text), &error);
    bool is_as_expected = refusal ? error && strstr(error, refusal) : !error;
    if (!is_as_expected)
        printf("%.100s\ngave: %s\n", text, error ?: "no error");
    EXPECT(is_as_expected);
    free(error);
    free(text);
    return module;
}

static void test_repetitions(void)
{
    static const struct {
        const char *shape;
        int most;
        const char *refusal;
    } limits[] = {
        {".global .u32 x = `(`1`)`;", 100, "expression is nested more than 100 deep"},
        {".global .u32 x = `-`1;", 100, "expression is nested more than 100 deep"},
        {".global .u32 x = `0 ? 0 : `1;", 100, "expression is nested more than 100 deep"},
        {".entry k() { `{` `}` }", 200, "blocks are nested more than 200 deep"},
        {".entry k() { ld a, [`[`b`]`]; }", 200, "operands are nested more than 200 deep"},
        {".entry k() { op a`, a`; }", 1023, "instruction has more than 1024 operands"},
        {".entry k() { call f, (a`, a`); }", 1023, "list has more than 1024 operands"},
        {".entry k() { op` .a`; }", 127, "opcode has more than 256 characters"},
        {".global .u32 x = `0`;", 80, "number has more than 80 characters"},
        {".global .u8 x`[1]`;", 16, "array has more than 16 dimensions"},
        {".global .u8 x[(1 << 40) - 1` + 1`];", 1, "variable is larger than 1 TiB"},
        {".global .u8 x[][1 << 39] = {`{},`};", 2, "variable is larger than 1 TiB"},
        {".entry k(.param .b8 a[65000]`, .param .b8 b`) {}", 536, "take more than 65536 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        parse(limits[i].shape, limits[i].most, NULL);
        parse(limits[i].shape, limits[i].most + 1, limits[i].refusal);
        parse(limits[i].shape, 100000, limits[i].refusal);
    }
}

static void test_sizes(void)
{
    parse(".global .u8 x[1 << 32][1 << 32];", 0, "variable is larger than 1 TiB");
    parse(".global .u8 x[2][1 << 28] = {{}, {1}};", 0, "take more than 256 MiB");
    parse(".global .u8 x[2] = {1, 2}, y[2][(1 << 28) - 2] = {{}, {1}};", 0,
          "take more than 256 MiB");
    parse(".entry k() { .reg .b32 %r<16777217>; }", 0, "more than 16777216 registers");

    // The pages cannot be read, so the refusal comes before a byte is looked at.
    size_t size = (1 << 30) + 1;
    char *text = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *error = NULL;
    EXPECT(!ptx_parse(text, size, &error) && strstr(error, "PTX is larger than 1024 MiB"));
    free(error);
}

// A table for each declaration would take 6 TiB here.
static void test_only_used_registers_cost_memory(void)
{
    const char *shape = ".entry k() { `{ .reg .b32 %r<16777216>; mov.b32 %r16777215, 0; }` }";
    EXPECT(arrlen(parse(shape, 100000, NULL)->functions[0]->registers) == 100000);
}

// The kernel's last instruction is inlined at line 7, through `depth` more calls.
static void expect_callers(const char *shape, int depth)
{
    const Site *site = arrlast(parse(shape, depth, NULL)->functions[0]->instructions).site;
    int callers = 0;
    for (; site->caller; site = site->caller)
        callers++;
    EXPECT(callers == MIN(depth + 1, 256) && site->line == 7);
}

static void test_deep_inlining_keeps_the_outer_calls(int depth)
{
    expect_callers(".entry k() { .loc 1 7 0 .loc 1 2 0, inlined_at 1 7 0"
                   "` .loc 1 2 0, inlined_at 1 2 0` ret; }",
                   depth);
    // In DWARF, as nested entries that have a range and the line of their call.
    expect_callers(".entry k() { .loc 1 1 0 nop; from: .loc 1 2 0 ret; to: }"
                   ".section .debug_abbrev { .b8 1, 29, 1, 17, 1, 18, 1, 89, 11, 0, 0, 0 }"
                   ".section .debug_info { .b32 0xffffffff .b8 2, 0, 0, 0, 0, 0, 8"
                   " .b8 1 .b64 from, to .b8 7` .b8 1 .b64 from, to .b8 2` }",
                   depth);
}

int main(void)
{
    test_repetitions();
    test_sizes();
    test_only_used_registers_cost_memory();
    test_deep_inlining_keeps_the_outer_calls(3);
    test_deep_inlining_keeps_the_outer_calls(255);
    test_deep_inlining_keeps_the_outer_calls(10000);
    return EXIT_SUCCESS;
}
