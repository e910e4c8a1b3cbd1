// PTX text, with its line information and DWARF. A module that is accepted is linked and walked.
#include "fuzz.h"
#include "ptx/program.h"

#include <sanitizer/allocator_interface.h>

// --- Modules are never freed, so all that one input allocates is noted, and freed after it.

static _Thread_local bool is_noting;
static const volatile void *blocks[1 << 22];
static size_t block_count;

void __sanitizer_malloc_hook(const volatile void *ptr, UNUSED size_t size)
{
    if (is_noting && block_count < COUNT_OF(blocks))
        blocks[block_count++] = ptr;
}

static void free_what_is_left(void)
{
    for (; block_count; block_count--)
        if (__sanitizer_get_ownership(blocks[block_count - 1]))
            free((void *)blocks[block_count - 1]);
}

// --- What the engines take for granted

static void check_variables(PtxVariable **variables)
{
    FOR_EACH (slot, variables) {
        const PtxVariable *variable = *slot;
        REQUIRE(*variable->name && variable->type.bytes &&
                __builtin_popcount(variable->align) == 1);
        REQUIRE(arrlenu(variable->initial) <= variable->size);
        FOR_EACH (relocation, variable->relocations)
            REQUIRE(relocation->offset + relocation->size <= variable->size);
    }
}

static void check_operand(const PtxFunction *function, const PtxOperand *operand)
{
    REQUIRE(operand->kind != PTX_REGISTER || operand->index < arrlenu(function->registers));
    REQUIRE(operand->kind != PTX_LABEL || operand->index < arrlenu(function->labels));
    REQUIRE(operand->kind != PTX_ADDRESS || operand->count > 0);
    REQUIRE(operand->kind != PTX_SYMBOL || *operand->name);
    REQUIRE(operand->kind != PTX_VARIABLE || *operand->variable->name);
    for (uint32_t i = 0; i < operand->count; i++)
        check_operand(function, &operand->items[i]);
}

static void check_function(const PtxFunction *function)
{
    check_variables(function->parameters);
    check_variables(function->results);
    check_variables(function->variables);
    FOR_EACH (label, function->labels) {
        REQUIRE(label->position <= arrlenu(function->instructions));
        FOR_EACH (target, label->targets)
            REQUIRE(*target < arrlenu(function->labels));
    }
    FOR_EACH (instruction, function->instructions) {
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            check_operand(function, &instruction->operands[i]);
        if (instruction->guard)
            check_operand(function, instruction->guard);
        for (const Site *site = instruction->site; site; site = site->caller)
            REQUIRE(site->function);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    is_noting = true;
    char *error = NULL;
    PtxModule *module = ptx_parse((const char *)data, size, &error);
    REQUIRE(!module != !error);
    if (module) {
        check_variables(module->variables);
        FOR_EACH (function, module->functions)
            check_function(*function);
        ptx_functions_pointed_to(ptx_link(&module, 1));
    }
    is_noting = false;
    free_what_is_left();
    return 0;
}
