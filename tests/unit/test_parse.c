// The PTX parser: corners of the grammar, and text that is not PTX.
#include "ptx/ptx.h"
#include "unit.h"

#define HEADER ".version 8.0\n.target sm_90a, debug\n.address_size 64\n"

static const char SAMPLE[] =
    HEADER ".global .align 8 .u32 table[2][3] = {{1, 2}, {4}};\n"
           ".visible .const .f32 halves[] = {0.5, -1, 0f40000000};\n"
           ".global .attribute(.managed) .u64 pointer = generic(table) + 4;\n"
           ".extern .shared .align 16 .b8 dynamic[];\n"
           ".extern .func (.param .b32 result) helper(.param .b64 argument);\n"
           ".visible .entry kernel(.param .u8 a, .param .u64 .ptr .global .align 1 b,\n"
           "                       .param .align 16 .b8 c[20]) .maxntid 16, 8, 1\n"
           "{\n"
           "    .reg .pred %p<2>; .reg .b32 %r<100>; .reg .v2 .f32 pair;\n"
           "    .loc 1 10 3\n"
           "    @!%p1 bra done; // a comment\n"
           "    ld.shared::cta.v2.u32 {%r1, _}, [%r99+-8]; /* another */\n"
           "    .loc 2 20 5, function_name name+1, inlined_at 1 10 3\n"
           "    setp .lt.u32 %p0|%p1, %tid.x, 1 << 4;\n"
           "    { .reg .b32 %r1; done: mov.b32 %r1, pair.y; bra done; }\n"
           "done:\n"
           "    call (%r1), helper, (b);\n"
           "}\n"
           ".file 1 \"/src/caf\\303\\251.cu\"\n"
           ".file 2 \"/include\" \"inlined.h\", 0, 0\n"
           ".section .debug_str { name: .b8 95, 102, 0 }\n"
           ".section .debug_info { .b32 .debug_abbrev }\n";

// From a buffer of just that length, so that a sanitizer sees any read beyond it.
static const PtxModule *parse(const char *text, size_t length, char **error)
{
    char *exact = memcpy(must_allocate(length), text, length);
    const PtxModule *module = ptx_parse(exact, length, error);
    free(exact);
    EXPECT(!module != !*error);
    return module;
}

static const PtxModule *parse_well_formed(const char *text)
{
    char *error = NULL;
    const PtxModule *module = parse(text, strlen(text), &error);
    if (error)
        puts(error);
    EXPECT(module);
    return module;
}

static bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static void test_variables(const PtxModule *module)
{
    EXPECT(module->target == 90 && module->debug && arrlen(module->variables) == 4);
    const PtxVariable *table = module->variables[0], *halves = module->variables[1];
    EXPECT(table->size == 24 && table->align == 8 && arrlen(table->initial) == 16);
    EXPECT(memcmp(table->initial, (uint32_t[]){1, 2, 0, 4}, 16) == 0);
    EXPECT(halves->space == PTX_SPACE_CONST && halves->size == 12);
    EXPECT(memcmp(halves->initial, (uint32_t[]){0x3f000000, 0xbf800000, 0x40000000}, 12) == 0);

    const PtxVariable *pointer = module->variables[2], *dynamic = module->variables[3];
    EXPECT(pointer->managed && arrlen(pointer->relocations) == 1);
    EXPECT(equal(pointer->relocations->symbol, "table") && pointer->relocations->addend == 4);
    EXPECT(dynamic->linkage == PTX_EXTERN && dynamic->size == 0 && dynamic->align == 16);
}

static void test_signatures(const PtxFunction *helper, const PtxFunction *kernel)
{
    EXPECT(!helper->has_body && !helper->is_kernel && arrlen(helper->results) == 1);
    EXPECT(kernel->has_body && kernel->is_kernel && kernel->max_threads == 128);
    EXPECT(kernel->parameters[1]->offset == 8); // .align after .ptr is that of the pointee
    EXPECT(kernel->parameters[2]->offset == 16 && kernel->parameter_bytes == 36);
}

static void test_operands(const PtxFunction *kernel)
{
    EXPECT(arrlen(kernel->instructions) == 6);
    const PtxInstruction *branch = kernel->instructions, *load = branch + 1, *compare = branch + 2;
    EXPECT(branch->guard->negated && kernel->registers[branch->guard->index].class == 'p');

    EXPECT(equal(load->opcode->text, "ld.shared::cta.v2.u32"));
    EXPECT(load->operands[0].kind == PTX_VECTOR && load->operands[0].items[1].kind == PTX_SINK);
    EXPECT(load->operands[1].kind == PTX_ADDRESS && load->operands[1].integer == -8);

    EXPECT(equal(compare->opcode->text, "setp.lt.u32") && compare->operands[0].kind == PTX_PAIR);
    EXPECT(equal(compare->operands[1].name, "%tid.x") && compare->operands[2].integer == 16);

    const PtxOperand *call = kernel->instructions[5].operands;
    EXPECT(call[0].kind == PTX_LIST && equal(call[1].name, "helper"));
    EXPECT(call[2].items[0].variable == kernel->parameters[1]);
}

static void test_scopes(const PtxFunction *kernel)
{
    const PtxInstruction *code = kernel->instructions;
    EXPECT(code[0].operands->kind == PTX_LABEL && code[4].operands->kind == PTX_LABEL);
    EXPECT(kernel->labels[code[0].operands->index].position == 5);
    EXPECT(kernel->labels[code[4].operands->index].position == 3);

    uint32_t outer = code[1].operands->items[0].index;
    EXPECT(code[3].operands[0].index != outer && code[5].operands->items[0].index == outer);
    EXPECT(kernel->registers[code[3].operands[1].index].class == 'f');
    EXPECT(arrlen(kernel->registers) == 7); // only those that are used
}

static void test_lines(const PtxFunction *kernel)
{
    const Site *own = kernel->instructions[1].site, *inlined = kernel->instructions[2].site;
    EXPECT(equal(own->file, "/src/caf\303\251.cu") && own->line == 10 && own->column == 3);
    EXPECT(equal(inlined->file, "/include/inlined.h") && equal(inlined->function, "f"));
    EXPECT(inlined->caller == own && kernel->site == own);
}

static void test_constants(void)
{
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"1 + 2 * 3", 7},
        {"8 - 2 - 1", 5},
        {"010 + 0b11 + 0x1eU", 41},
        {"0x1e+1", 31},
        {"~0 >> 1", -1},
        {"1 < 2 == 1 ? 4 : 5", 4},
        {"(.s64)-7 % 4", -3},
        {"2 * WARP_SZ", 64},
        {"!5 | 6 & 3", 2},
        {"0xffffffffffffffff", -1},
        {"(1 << 63) / -1", INT64_MIN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = must_format(HEADER ".global .s64 x = %s;", cases[i].text);
        EXPECT(memcmp(parse_well_formed(text)->variables[0]->initial, &cases[i].value, 8) == 0);
        free(text);
    }
}

static void expect_error(const char *text, const char *message)
{
    char *whole = must_format(HEADER "%s", text), *error = NULL;
    bool is_refused = !parse(whole, strlen(whole), &error) && strstr(error, message);
    if (!is_refused)
        printf("%.80s\ngave: %s\n", text, error ? error : "no error");
    EXPECT(is_refused);
    free(error);
    free(whole);
}

static void test_errors(void)
{
    expect_error("\n.global .u32 x y;", "line 5 of the PTX: expected ;: .global .u32 x y;");
    expect_error(".address_size 32", "expected 64");
    expect_error(".global .q7 x;", "no type");
    expect_error(".global .align 3 .u32 x;", "power of two");
    expect_error(".global .u32 x[2] = {1, 2, 3};", "too long");
    expect_error(".global .u32 x[1] = {{1}};", "more braces");
    expect_error(".global .u32 x[2][2] = {{1, 2, 3}, {4}};", "row of an initializer is too long");
    expect_error(".global .u32 x[2][] = {{1}, {2}};", "row of an initializer is too long");
    expect_error(".entry k() { .reg .v8 .u32 v; mov.u32 v.q, 0; }", "no such element");
    expect_error(".file 1 \"open\\", "does not end");
    expect_error(".alias a, missing;", "no function");
    expect_error(".entry k() { ld.u32 a, []; }", "address is empty");
    expect_error(".entry k() { .reg .v2 .u32 v; mov.u32 v.z, 0; }", "no such element");
    expect_error(".entry k() { t: .branchtargets missing; }", "no label");
    expect_error(".entry k() { ret;", "expected a name");
}

// None may wrap around to a small one.
static void test_numbers_at_the_edges(void)
{
    expect_error(".global .u64 x = 18446744073709551616;", "does not fit in 64 bits");
    expect_error(".global .u64 x = 0x10000000000000000;", "does not fit in 64 bits");
    expect_error(".global .align 4294967300 .u32 x;", "does not fit in 32 bits");
    expect_error(".file 4294967297 \"a.cu\"", "does not fit in 32 bits");
    expect_error(".entry k() { .loc 1 4294967297 0 }", "does not fit in 32 bits");
    const PtxModule *module = parse_well_formed(HEADER ".entry k() .maxntid 65537, 65536 {}");
    EXPECT(module->functions[0]->max_threads == UINT32_MAX);
    EXPECT(parse_well_formed(".version 0dc020000000000000")->version == 0);
}

// `parse` checks that each gives either a module or a message.
static void test_damaged_text(void)
{
    enum { MUTANTS = 5000 };
    static const char marks[] = "{}[]()<>,;:.\"\\%@!|+-=0 9xe\n";
    Random random = {1};
    size_t length = strlen(SAMPLE), refused = 0;
    for (size_t i = 0; i < length + MUTANTS; i++) {
        char text[sizeof SAMPLE], *error = NULL;
        memcpy(text, SAMPLE, sizeof text);
        for (size_t edits = i < length ? 0 : 1 + i % 3; edits; edits--)
            text[random_below(&random, length)] = marks[random_below(&random, sizeof marks)];
        refused += !parse(text, MIN(i, length), &error);
        EXPECT(!error || starts_with(error, "line "));
        free(error);
    }
    EXPECT(refused > MUTANTS / 2);
}

static void test_helper_of_two_lines(void)
{
    const PtxModule *module =
        parse_well_formed(HEADER ".entry k() { .loc 1 18 5 .loc 2 7 3, inlined_at 1 18 5 trap;"
                                 ".loc 1 16 3 .loc 2 7 3, inlined_at 1 16 3 trap;"
                                 ".loc 1 18 5 trap; .loc 3 9 1, inlined_at 2 7 3 ret; }");
    EXPECT(module->functions[0]->instructions[3].site->caller->caller->line == 18);
}

int main(void)
{
    const PtxModule *module = parse_well_formed(SAMPLE);
    test_variables(module);
    EXPECT(arrlen(module->functions) == 2);
    test_signatures(module->functions[0], module->functions[1]);
    test_operands(module->functions[1]);
    test_scopes(module->functions[1]);
    test_lines(module->functions[1]);
    test_helper_of_two_lines();
    test_constants();
    test_errors();
    test_numbers_at_the_edges();
    test_damaged_text();
    return EXIT_SUCCESS;
}
